// A folder to create things in. No link is ever followed below it, so nothing lands outside.
#pragma once

#include "os/file.hpp"

namespace peergrid {

class Tree {
public:
    /// Where a plain path is: its folder, which has been made if need be, and its last name.
    struct Place {
        int folder;
        std::string name;
    };

    explicit Tree(const fs::path& root);

    /// Valid until the next call. Throws std::system_error.
    [[nodiscard]] Place place(const std::string& path);
    /// Returns whether it is new. Throws if something else is there.
    bool make_folder(const std::string& path);
    /// Opens a directory for reading.
    [[nodiscard]] Fd open_directory(const std::string& path);
    [[nodiscard]] const fs::path& root() const { return root_; }

private:
    fs::path root_;
    Fd top_;
    std::string latest_path_;
    Fd latest_;
};

} // namespace peergrid
