// Input files in a runner's working directory: creates them, and tells whether a task changed one.
#pragma once

#include <map>
#include <unordered_map>

#include "exec/write_guard.hpp"
#include "files/tree.hpp"
#include "files/unpack.hpp"

namespace peergrid {

/// A hard-linked input is not as it was unpacked, or a task is about to write to it.
struct ChangedInput : std::runtime_error {
    ChangedInput() : std::runtime_error("a task changed a shared input") {}
};

class InputFiles {
public:
    struct File {
        Entry entry;
        /// A link's target, or the bytes of a file that has no `source`.
        std::string content;
        std::string source; ///< The unpacked original, which no task is given unless `may_link`.
        bool may_link = false;
        bool may_share_link = true; ///< With another runner.
        Identity identity;          ///< In the working directory.
        std::string ownership;      ///< Of a directory or a hard link; see `describe_ownership`.
        /// Any later change to it shows in `identity`.
        bool is_identity_reliable = false;
    };
    /// By path, so a directory comes before its contents.
    using Files = std::map<std::string, File>;
    enum class Change : std::uint8_t {
        none,
        same_content, ///< But it has another inode, name or owner. It is restored, and is no
                      ///< output.
        modified,
    };

    explicit InputFiles(fs::path root) : root_(std::move(root)) {}

    /// Later entries replace earlier ones with their paths. Missing parents are added.
    void add_unpacked(const fs::path& directory, bool may_link);
    void add_inline(std::string bundle);
    /// Of the files that may be linked, the smallest are copied, since a copy needs no protection.
    /// So are those that another runner has linked, up to `max_copied_bytes`.
    void choose_links(std::uint64_t max_copied_bytes);
    void clear();

    [[nodiscard]] Files& get_files() { return files_; }
    /// Replaces what is in the way. Throws MissingInput or ChangedInput.
    void create(Tree& tree, File& file);
    /// False if the directory exists, and differs in a way that `create` does not undo.
    [[nodiscard]] bool has_same_ownership(const File& directory) const;
    /// Returns `modified` for a path that is no input. Throws ChangedInput.
    [[nodiscard]] Change detect_change(const Listed& now);

private:
    void add(File file);
    void create_regular_file(const Tree::Place& at, File& file);
    [[nodiscard]] bool try_link(int original, const Tree::Place& at, File& file);
    [[nodiscard]] bool has_original_bytes(const File& file) const;

    struct Link {
        WriteGuard guard;
        const File* file;
    };

    fs::path root_;
    Files files_;
    std::unordered_map<std::uint64_t, Link> links_; // by inode
    std::optional<bool> has_reliable_times_;
    bool may_have_reflinks_ = true;
};

} // namespace peergrid
