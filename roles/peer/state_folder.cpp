#include "peer/state_folder.hpp"

#include <charconv>

#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

constexpr const char* settings_file = "peer.json";

// Applies `visit` to each option's name and members, so that the list is written once.
template <class Visit, class... Options>
void for_each_option(Visit visit, Options&... options) {
    visit("listen", options.listen...);
    visit("advertise", options.advertise...);
    visit("group", options.group...);
    visit("site", options.site...);
    visit("cpus", options.cpus...);
    visit("redundancy", options.redundancy...);
    visit("promote", options.promote...);
    visit("memory", options.memory...);
    visit("cache_size", options.cache_size...);
    visit("gpus", options.gpus...);
    visit("labels", options.labels...);
    visit("resources", options.resources...);
    visit("lifetime", options.lifetime...);
    visit("idle", options.idle...);
}

std::string read_settings(const fs::path& folder) {
    return fs::exists(folder / settings_file)
               ? read_file(folder / settings_file, limits::ticket_bytes)
               : "{}";
}

// Before anything in the folder is touched. Damage is reported later.
void require_known_version(const fs::path& folder) {
    const auto json = nlohmann::json::parse(read_settings(folder), nullptr, false);
    if (json.contains("version") && json.at("version") > limits::folder_version)
        unavailable("the folder {} has version {}, and this program reads up to version {}; "
                    "upgrade peergrid",
                    folder.native(), json.at("version").dump(), limits::folder_version);
}

// For files that were copied, or written without `state_file_mode`. The settings file gets that
// mode last, so it marks a finished pass.
void set_state_file_modes(const fs::path& directory) {
    std::error_code missing;
    if (const fs::file_status settings = fs::status(directory / settings_file, missing);
        !missing && (settings.permissions() & fs::perms::sticky_bit) != fs::perms::none)
        return;
    for (const auto& chunk : fs::directory_iterator(directory / "chunks", missing))
        chmod(chunk.path().c_str(), state_file_mode);
    for (const char* name : {"lock", "ticket", "memory", "jobs.db", "jobs.db-wal", "pins.db",
                             "pins.db-wal", settings_file})
        chmod((directory / name).c_str(), state_file_mode);
}

std::string get_machine_id() {
    return to_hex(sha256("peergrid " + read_setting("/etc/machine-id")).substr(0, 8));
}

// The directories that this machine made under an earlier hostname, by number. The machine ID
// excludes those of other machines, on a shared file system that is not recognized as one.
std::multimap<unsigned, fs::path> list_renamed_directories(const fs::path& parent,
                                                           const std::string& command) {
    std::multimap<unsigned, fs::path> directories;
    std::error_code missing;
    for (const auto& entry : fs::directory_iterator(parent, missing)) {
        const std::string name = entry.path().filename();
        const std::size_t dash = name.rfind('-');
        unsigned number = 0;
        if (dash == std::string::npos || !name.substr(0, dash).ends_with('-' + command) ||
            name.substr(0, dash) == host_name() + '-' + command ||
            std::from_chars(&name[dash + 1], name.data() + name.size(), number).ec != std::errc{})
            continue;
        const auto json = nlohmann::json::parse(read_settings(entry.path()), nullptr, false);
        if (json.contains("version") &&
            (!json.contains("machine_id") || json.at("machine_id") == get_machine_id()))
            directories.emplace(number, entry.path());
    }
    return directories;
}

} // namespace

StateFolder StateFolder::open(const Home& home, const PeerCommand& command,
                              const std::optional<Ticket>& ticket) {
    if (!command.dir.empty()) {
        const fs::path path = fs::absolute(command.dir);
        require_known_version(path);
        make_folders(path, true);
        // The peer empties and overwrites names in it that could be somebody's files.
        if (!fs::exists(path / "lock") && !fs::exists(path / settings_file))
            for (const char* name : {"scratch", "chunks", "memory", "jobs.db", "pins.db"})
                if (fs::exists(path / name))
                    bad_input("{} holds '{}', and is no peer's folder; give --dir a new folder",
                              path.native(), name);
        auto lock = FileLock::try_lock(path / "lock");
        if (!lock)
            bad_input("the folder {} is in use by the peer with pid {}; give --dir another",
                      path.native(), FileLock::holder(path / "lock").value_or(0));
        return {path, std::move(*lock), command.options};
    }
    const auto try_open = [&](const fs::path& path) -> std::optional<StateFolder> {
        require_known_version(path);
        if (const auto own = ticket_in(path); own && ticket && own->grid != ticket->grid)
            return std::nullopt;
        make_folders(path, true);
        auto lock = FileLock::try_lock(path / "lock");
        if (!lock) return std::nullopt;
        StateFolder folder(path, std::move(*lock), command.options);
        return folder.holds_other_group() ? std::nullopt : std::optional(std::move(folder));
    };
    const fs::path parent = home.peers_folder();
    const auto renamed = list_renamed_directories(parent, command.name());
    for (unsigned number = 1;; ++number) {
        const fs::path path = parent / fmt::format("{}-{}-{}", host_name(), command.name(), number);
        if (!fs::exists(path / settings_file))
            for (const auto& [its_number, earlier] : renamed)
                if (auto folder = try_open(earlier)) return std::move(*folder);
        if (auto folder = try_open(path)) return std::move(*folder);
    }
}

StateFolder::StateFolder(fs::path path, FileLock lock, const PeerOptions& given)
    : options(given), path_(std::move(path)), lock_(std::move(lock)) {
    try {
        const auto json = nlohmann::json::parse(read_settings(path_));
        for_each_option(
            [&](const char* name, auto& option) {
                if (!option && json.contains(name)) json.at(name).get_to(option.emplace());
            },
            options);
        port = json.value("port", port);
        found_host = json.value("found_host", found_host);
        group = json.value("found_group", group);
    } catch (const nlohmann::json::exception& error) {
        bad_input("{} is damaged ({}); delete it, and give the peer's options again",
                  (path_ / settings_file).native(), error.what());
    }
    lock_against_cleaners();
    set_state_file_modes(path_);
}

// systemd-tmpfiles skips a directory that has a BSD lock, which covers the scratch files of a
// running peer.
void StateFolder::lock_against_cleaners() {
    lock_id_ = get_file_id(path_ / "lock");
    cleaner_lock_ = open_file(path_, O_RDONLY | O_DIRECTORY);
    flock(cleaner_lock_.get(), LOCK_SH | LOCK_NB);
}

bool StateFolder::has_missing_files() const {
    return get_file_id(path_ / settings_file) == FileId{} ||
           get_file_id(path_ / "memory") == FileId{};
}

bool StateFolder::restore_lock() {
    make_folders(path_);
    auto lock = FileLock::try_lock(path_ / "lock");
    if (!lock) return false;
    lock_ = std::move(*lock);
    lock_against_cleaners();
    return true;
}

void StateFolder::delete_if_unused() const {
    if (std::distance(fs::directory_iterator(path_), {}) == 1) remove_folder(path_);
}

bool StateFolder::holds_other_group() const {
    const std::string named = options.group.value_or("");
    return !named.empty() && !group.empty() && named != group &&
           (fs::exists(path_ / "jobs.db") || fs::exists(path_ / "pins.db"));
}

std::optional<Ticket> StateFolder::ticket_in(const fs::path& folder) {
    return Ticket::load_if_there(folder / "ticket");
}

void StateFolder::bind(const Ticket& ticket) const {
    const auto own = ticket_in(path_);
    if (own && own->grid != ticket.grid)
        bad_input(
            "the folder {} belongs to grid {}, and the ticket is for grid {}; give --dir another",
            path_.native(), own->grid, ticket.grid);
    if (!own || ticket.supersedes(*own))
        write_file(path_ / "ticket", ticket.text(), {.mode = state_file_mode});
}

std::function<void()> StateFolder::prepare_save() const {
    nlohmann::json json{{"version", limits::folder_version},
                        {"port", port},
                        {"machine_id", get_machine_id()},
                        {"found_host", found_host},
                        {"found_group", group}};
    for_each_option(
        [&](const char* name, const auto& option) {
            if (option) json[name] = *option;
        },
        options);
    return [file = path_ / settings_file, text = json.dump(2) + '\n'] {
        write_file(file, text, {.mode = state_file_mode});
    };
}

} // namespace peergrid
