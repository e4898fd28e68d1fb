#include "client/destination.hpp"

#include "core/blob.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "rows/placeholder.hpp"

namespace peergrid {

Destination destination_of(const Into& into, std::uint64_t task, std::uint64_t total,
                           const std::function<std::vector<Cell>()>& row) {
    const Template pattern(into.folder);
    if (pattern.is_constant())
        return {pattern.prefix().empty() ? "." : pattern.prefix(),
                into.flat ? "" : task_folder(task, total)};

    const std::string root = pattern.prefix().substr(0, pattern.prefix().rfind('/') + 1);
    const std::string rest = pattern.expand(row(), {task, total}).substr(root.size());
    Destination destination{root.empty() ? "." : root};
    for (const std::string& part : split(rest, '/')) {
        if (part == ".." || part.contains('\0') || rest.starts_with('/'))
            bad_input(
                "the files of task {} would land in '{}', outside {}; use {{/}} or {{#}} in --into",
                task, rest, destination.root.native());
        if (!part.empty() && part != ".")
            destination.folder += (destination.folder.empty() ? "" : "/") + part;
    }
    return destination;
}

} // namespace peergrid
