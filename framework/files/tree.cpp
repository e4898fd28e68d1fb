#include "files/tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "core/text.hpp"

namespace peergrid {

Tree::Tree(const fs::path& root) : root_(root), top_(open_file(root, O_PATH | O_DIRECTORY)) {}

Tree::Place Tree::place(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos) return {top_.get(), path};
    if (const std::string_view folder(path.data(), slash); folder != latest_path_) {
        Fd reached;
        for (const std::string& name : split(folder, '/')) {
            const int parent = reached ? reached.get() : top_.get();
            constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
            int opened = openat(parent, name.c_str(), flags);
            if (opened < 0 && errno == ENOENT &&
                (mkdirat(parent, name.c_str(), 0777) == 0 || errno == EEXIST))
                opened = openat(parent, name.c_str(), flags);
            reached = Fd(checked(opened, (root_ / folder).native()));
        }
        latest_ = std::move(reached);
        latest_path_ = folder;
    }
    return {latest_.get(), path.substr(slash + 1)};
}

bool Tree::make_folder(const std::string& path) {
    const Place at = place(path);
    if (mkdirat(at.folder, at.name.c_str(), 0777) == 0) return true;
    if (errno != EEXIST) throw_errno((root_ / path).native());
    std::ignore = place(path + "/.");
    return false;
}

Fd Tree::open_directory(const std::string& path) {
    const Place at = place(path);
    return Fd(
        checked(openat(at.folder, at.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                (root_ / path).native()));
}

} // namespace peergrid
