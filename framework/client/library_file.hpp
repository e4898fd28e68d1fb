// A function library, as far as it can be known without running any of its code.
#pragma once

#include "files/listing.hpp"

namespace peergrid {

class LibraryFile {
public:
    /// Throws Error unless it is a function library.
    explicit LibraryFile(std::string path);

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::string& platform() const { return platform_; }
    /// Whether the path surely still holds the same bytes.
    [[nodiscard]] bool is_current() const;
    /// Throws Error unless it has this function.
    void require_function(const std::string& name) const;

private:
    /// Sets the platform, and the contents of the section that lists the functions.
    void read_sections(int file);

    std::string path_;
    Identity identity_;
    std::string content_hash_; // only where `identity_` may miss a change
    bool was_settled_ = false;
    std::string platform_;
    std::string function_list_;
};

} // namespace peergrid
