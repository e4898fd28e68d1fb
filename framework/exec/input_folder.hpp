// Where a worker's inputs lie unpacked, each in a folder of its own.
#pragma once

#include "core/launcher.hpp"
#include "exec/background.hpp"

namespace peergrid {

class InputFolder : Pinned {
public:
    /// `on_discard` is told of each input that goes.
    InputFolder(fs::path path, Background& background,
                std::function<void(const std::string& name)> on_discard);

    [[nodiscard]] const fs::path& path() const { return path_; }
    [[nodiscard]] std::unique_ptr<Intake> unpack(const Input& input);
    [[nodiscard]] std::uint64_t free_bytes() const;

private:
    class FolderIntake;
    struct Shared;

    fs::path path_;
    Background& background_;
    std::function<void(const std::string&)> on_discard_;
    std::shared_ptr<Shared> shared_; // with the threads
    std::uint64_t discarded_ = 0;
};

} // namespace peergrid
