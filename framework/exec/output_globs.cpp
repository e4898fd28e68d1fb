#include "exec/output_globs.hpp"

#include <set>
#include <span>

#include <fmt/core.h>
#include <fnmatch.h>

#include "core/text.hpp"
#include "rows/placeholder.hpp"

namespace peergrid {
namespace {

using Parts = std::span<const std::string>;

// Whether the glob matches the path or a folder above it. "**" stands for any number of folders.
bool matches(Parts glob, Parts path) {
    if (glob.empty()) return true;
    if (glob.front().empty() || glob.front() == ".") return matches(glob.subspan(1), path);
    if (glob.front() == "**" && matches(glob.subspan(1), path)) return true;
    if (path.empty()) return false;
    if (glob.front() == "**") return matches(glob, path.subspan(1));
    return fnmatch(glob.front().c_str(), path.front().c_str(), 0) == 0 &&
           matches(glob.subspan(1), path.subspan(1));
}

// A value is never a pattern.
std::string escaped(const std::string& value) {
    std::string text;
    for (const char c : value)
        text += std::string(std::string_view("*?[\\").contains(c) ? "\\" : "") + c;
    return text;
}

} // namespace

std::string keep_matching(Listing& outputs, const std::vector<std::string>& globs, const Row& row) {
    if (globs.empty()) return {};
    std::string error;
    std::set<fs::path> kept;
    for (const std::string& typed : globs) {
        const Template glob(typed);
        const std::string pattern = glob.expand(
            glob.is_constant() ? std::vector<Cell>{} : row.cells(), row.get_task_number(), escaped);
        const std::vector<std::string> parts = split(pattern, '/');
        bool has_match = false;
        for (const Listed& output : outputs) {
            if (!matches(parts, split(output.entry.path, '/'))) continue;
            has_match = true;
            for (fs::path path = output.entry.path; !path.empty() && kept.insert(path).second;)
                path = path.parent_path();
        }
        if (!has_match && error.empty())
            error = fmt::format("--output '{}' matches nothing that it created or changed", typed);
    }
    std::erase_if(outputs, [&](const Listed& output) { return !kept.contains(output.entry.path); });
    return error;
}

} // namespace peergrid
