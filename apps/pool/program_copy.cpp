#include "pool/program_copy.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/hash.hpp"
#include "os/process.hpp"

namespace peergrid::pool {
namespace {

bool is_of_glibc(const std::string& name) {
    constexpr std::array prefixes{"ld-",    "ld64.",       "libc.",  "libm.",   "libmvec.",
                                  "libdl.", "libpthread.", "librt.", "libnss_", "libresolv."};
    return std::ranges::any_of(prefixes,
                               [&](const char* prefix) { return name.starts_with(prefix); });
}

} // namespace

fs::path copy_program(const fs::path& parent) {
    std::map<fs::path, fs::path> sources{{"bin/peergrid", own_program}};
    for (const fs::path library : loaded_libraries())
        if (!is_of_glibc(library.filename()))
            sources["lib/peergrid" / library.filename()] = library;
    std::string hashes;
    for (const auto& [name, source] : sources)
        hashes += sha256(read_file(source, fs::file_size(source)));
    fs::path folder = parent / ("program-" + to_hex(sha256(hashes).substr(0, 8)));
    if (fs::exists(folder)) return folder;

    // Whole or absent, and never in place of one that runs.
    make_folders(parent);
    const TempFolder draft(parent);
    make_folders(draft.path() / "new/bin");
    make_folders(draft.path() / "new/lib/peergrid");
    for (const auto& [name, source] : sources) fs::copy_file(source, draft.path() / "new" / name);
    std::error_code error;
    fs::rename(draft.path() / "new", folder, error);
    if (!fs::exists(folder)) throw fs::filesystem_error("cannot copy the program", folder, error);
    return folder;
}

} // namespace peergrid::pool
