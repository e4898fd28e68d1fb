#include "exec/input_folder.hpp"

#include <atomic>

#include <unistd.h>

#include "core/limits.hpp"
#include "files/unpack.hpp"

namespace peergrid {
namespace {

class Inflow final : public ByteSource {
public:
    explicit Inflow(Background& background) : background_(background) {}

    std::string next() override {
        std::string bytes = channel.take();
        background_.wake();
        return bytes;
    }

    Channel<std::string> channel;
    std::string error;
    std::atomic<bool> is_done = false;

private:
    Background& background_;
};

} // namespace

struct InputFolder::Shared {
    struct Trash {
        fs::path path;
        std::uint64_t bytes;
        std::shared_future<void> unpacking;
    };

    /// Whether the caller must start a thread to sweep.
    bool throw_away(Trash item) {
        const std::lock_guard lock(mutex);
        bytes_being_deleted += item.bytes;
        trash.push_back(std::move(item));
        return !std::exchange(is_sweeping, true);
    }

    std::deque<Trash> take_trash() {
        const std::lock_guard lock(mutex);
        is_sweeping = !trash.empty();
        return std::exchange(trash, {});
    }

    void sweep() {
        for (std::deque<Trash> items; !(items = take_trash()).empty();)
            for (const auto& [path, bytes, unpacking] : items) {
                if (unpacking.valid()) unpacking.wait();
                remove_folder(path);
                bytes_being_deleted -= bytes;
            }
    }

    std::mutex mutex;
    std::deque<Trash> trash;
    bool is_sweeping = false;
    std::atomic<std::uint64_t> bytes_being_deleted = 0;
};

class InputFolder::FolderIntake final : public Intake {
public:
    FolderIntake(InputFolder& folder, const Input& input)
        : folder_(folder), name_(input.name),
          incoming_(std::make_shared<Inflow>(folder.background_)) {
        try {
            make_folders(folder.path_ / name_);
            thread_ =
                folder.background_.run([incoming = incoming_, directory = folder.path_ / name_,
                                        is_read_only = input.is_shared] {
                    try {
                        unpack_input(*incoming, directory, is_read_only);
                    } catch (const std::exception& error) {
                        incoming->error = error.what();
                    } catch (const Cancelled&) {
                        incoming->error = "cancelled";
                    }
                    incoming->is_done = true;
                });
        } catch (const std::system_error& error) {
            incoming_->error = error.what();
            incoming_->is_done = true;
        }
    }

    // Its name is free at once, and its files go in the background.
    ~FolderIntake() override {
        incoming_->channel.cancel();
        folder_.on_discard_(name_);
        const fs::path trash = folder_.path_ / fmt::format("trash-{}", ++folder_.discarded_);
        if (rename((folder_.path_ / name_).c_str(), trash.c_str()) != 0) return;
        if (!folder_.shared_->throw_away({trash, bytes_, thread_})) return;
        try {
            folder_.background_.run([shared = folder_.shared_] { shared->sweep(); });
        } catch (const std::system_error&) { // there is no thread to be had
            folder_.shared_->sweep();
        }
    }

    [[nodiscard]] bool has_room() const override { return incoming_->channel.has_room(); }
    void write(std::string bytes) override {
        bytes_ += bytes.size();
        incoming_->channel.add(std::move(bytes));
    }
    void close() override { incoming_->channel.add({}); }
    [[nodiscard]] std::optional<std::string> outcome() const override {
        return incoming_->is_done ? std::optional(incoming_->error) : std::nullopt;
    }

private:
    InputFolder& folder_;
    std::string name_;
    std::shared_ptr<Inflow> incoming_;
    std::shared_future<void> thread_;
    std::uint64_t bytes_ = 0;
};

InputFolder::InputFolder(fs::path path, Background& background,
                         std::function<void(const std::string&)> on_discard)
    : path_(std::move(path)), background_(background), on_discard_(std::move(on_discard)),
      shared_(std::make_shared<Shared>()) {}

std::unique_ptr<Intake> InputFolder::unpack(const Input& input) {
    return std::make_unique<FolderIntake>(*this, input);
}

std::uint64_t InputFolder::free_bytes() const {
    std::error_code unknown;
    return std::min(fs::space(path_, unknown).available, limits::amount) +
           shared_->bytes_being_deleted;
}

} // namespace peergrid
