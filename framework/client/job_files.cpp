#include "client/job_files.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace peergrid {
namespace {

// Without "./" and doubled slashes. Empty for the current folder.
std::string plain_path(std::string_view what, const std::string& typed) {
    const std::vector<std::string> parts = split(typed, '/');
    if (typed.empty() || typed.starts_with('/') || std::ranges::contains(parts, "..") ||
        typed.contains('\0'))
        bad_input(
            "{} '{}' would lie outside the task's folder: it must be a relative path without '..'. "
            "Work from a folder above it, or name a symlink to it",
            what, typed);
    std::string path;
    for (const std::string& part : parts)
        if (!part.empty() && part != ".") path += (path.empty() ? "" : "/") + part;
    return path;
}

} // namespace

JobFiles::JobFiles(Connection& connection, const Work& work, const JobOptions& options,
                   const JobSpec& spec)
    : connection_(connection), options_(options) {
    const Files& files = options.files;
    if (std::max(files.inputs.size(), files.outputs.size()) > limits::inputs_per_job)
        bad_input("a job takes at most {} of --input, and of --output; name their folder",
                  limits::inputs_per_job);
    for (const std::string& input : files.inputs) add_input(input, false);
    if (const auto* program = std::get_if<Program>(&work); program != nullptr && spec.cwd.empty())
        if (const std::string& name = program->words.front();
            name.contains('/') && !name.starts_with('/'))
            add_input(name, true);
    if (own_.size() > limits::inputs_per_task)
        bad_input("a job takes at most {} inputs with placeholders", limits::inputs_per_task);
    for (const std::string& glob : files.outputs) {
        std::ignore = plain_path("--output", glob);
        others_.emplace_back(glob);
    }
    others_.emplace_back(files.into);
    others_.emplace_back(spec.task_cwd);

    const auto* function = std::get_if<Function>(&work);
    if (function == nullptr) return;
    library_paths_ = files.libraries;
    library_paths_.insert(library_paths_.begin(), function->library);
    Connection::StoredLibraries& stored = connection.stored_libraries[library_paths_];
    if (stored.files.empty() || !std::ranges::all_of(stored.files, &LibraryFile::is_current))
        stored = {std::vector<LibraryFile>(library_paths_.begin(), library_paths_.end())};
    for (const LibraryFile& file : stored.files) file.require_function(function->name);
}

void JobFiles::add_input(const std::string& typed, bool is_program) {
    Template path(typed);
    if (!path.is_constant()) {
        own_.emplace_back(std::move(path), is_program);
        return;
    }
    const Named input{plain_path(is_program ? "the program" : "--input", path.prefix()),
                      is_program};
    if (struct stat info{}; stat(("./" + input.path).c_str(), &info) != 0)
        bad_input("cannot read {}: {}", typed, errno_text());
    std::erase_if(shared_, [&](const Named& other) { return other.path == input.path; });
    shared_.push_back(input);
}

bool JobFiles::has_placeholders() const {
    return !own_.empty() || !std::ranges::all_of(others_, &Template::is_constant);
}

void JobFiles::check(const std::vector<Cell>& columns) const {
    for (const auto& [path, is_program] : own_) std::ignore = path.expand(columns, {});
    for (const Template& other : others_) std::ignore = other.expand(columns, {});
}

// Away from its environment it would run, on the system's packages.
void JobFiles::check_interpreter(const fs::path& path) const {
    const std::string name = path.filename();
    if (!name.starts_with("python") && !name.starts_with("pypy")) return;
    const auto holds_environment = [&](const Named& input) {
        return std::ranges::starts_with(path.parent_path().parent_path(), fs::path(input.path));
    };
    if (std::ranges::any_of(shared_, holds_environment)) return;
    const fs::path directory = fs::absolute(path).parent_path();
    std::error_code unreadable;
    if (directory.filename() == "bin" && fs::is_regular_file(path, unreadable) &&
        (fs::exists(directory.parent_path() / "pyvenv.cfg", unreadable) ||
         fs::exists(directory.parent_path() / "conda-meta", unreadable)))
        bad_input("{} is the interpreter of a virtual environment, and would be shipped without "
                  "that environment's packages. If the workers have the environment, name it by "
                  "its absolute path, as in {}, or give --cwd",
                  path.native(), fs::absolute(path).native());
}

Listing JobFiles::list(const Named& input) const try {
    check_interpreter(input.path);
    Listing listing = list_tree(".", input.path);
    for (Listed& listed : listing) {
        if (listed.is_special || listed.entry.kind == Entry::Kind::fifo)
            bad_input("the input {} is neither a file nor a folder", listed.entry.path);
        if (listed.entry.kind == Entry::Kind::link && !stays_inside(listed, ".", input.path))
            bad_input("{} is a link to {}, outside the input {}; only a link that --input itself "
                      "names is followed",
                      listed.entry.path, listed.target, input.path.empty() ? "." : input.path);
        if (input.is_program) listed.entry.mode |= S_IXUSR;
    }
    return listing;
} catch (const std::system_error& error) {
    bad_input("cannot read {}", error.what());
}

void JobFiles::send_shared(Sender& sender, JobSpec& spec) const {
    for (const Named& input : shared_)
        if (Blob bundle = sender.send("", list(input)); bundle.is_stored())
            spec.inputs.push_back(std::move(bundle));
}

std::vector<Blob> JobFiles::send_own(Sender& sender, const Row& row) {
    constexpr std::size_t most_remembered = 50'000;
    if (sent_.size() > most_remembered) sent_.clear();
    const std::vector<Cell> cells = row.cells();
    std::vector<Blob> bundles;
    for (const auto& [pattern, is_program] : own_) {
        const Named input{plain_path("--input", pattern.expand(cells, row.get_task_number())),
                          is_program};
        const auto known = sent_.find(input.path);
        bundles.push_back(known != sent_.end() && !is_program
                              ? known->second
                              : sender.send("", list(input), limits::inline_files_bytes));
        if (bundles.back().is_stored()) sent_[input.path] = bundles.back();
    }
    return bundles;
}

void JobFiles::send_libraries(JobSpec& spec, bool anew) {
    if (library_paths_.empty()) return;
    Mesh& mesh = connection_.mesh();
    Connection::StoredLibraries& stored = connection_.stored_libraries.at(library_paths_);
    if (anew || stored.holder.empty() || stored.holders_revision != mesh.holders_revision()) {
        const JobId holder = make_job_id(mesh.self().group, mesh.ambient().random());
        Sender sender(connection_, holder, options_.on_upload);
        std::vector<Library> libraries;
        for (const LibraryFile& file : stored.files) {
            const fs::path path = fs::absolute(file.path());
            Listing listing = list_tree(path.parent_path(), path.filename());
            listing.at(0).entry.modification_nanos.reset(); // so that workers know a rebuilt one
            libraries.push_back({path.filename(), file.platform(),
                                 sender.send(path.parent_path(), std::move(listing))});
        }
        sender.finish();
        stored = {std::move(stored.files), std::move(libraries), holder, mesh.holders_revision()};
    }
    spec.libraries = stored.libraries;
    spec.library_holder = stored.holder;
}

} // namespace peergrid
