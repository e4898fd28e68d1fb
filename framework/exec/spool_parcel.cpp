#include "exec/spool_parcel.hpp"

#include <atomic>

#include <fcntl.h>
#include <unistd.h>

#include "core/limits.hpp"
#include "files/bundle_writer.hpp"
#include "files/unpack.hpp"

namespace peergrid {
namespace {

struct Outflow {
    Background& background;
    Fd output;
    Fd error_output;
    fs::path folder;
    bool has_files = fs::exists(folder) && !fs::is_empty(folder);
    Channel<Chunk> channel;
    Parcel::Outcome outcome;
    std::atomic<bool> is_done = false;

    Blob send(const std::function<void(BlobWriter&)>& write) {
        BlobWriter writer(
            [this](Chunk chunk) {
                channel.put(std::move(chunk));
                background.wake();
            },
            0);
        write(writer);
        return writer.finish();
    }

    Blob send(const Fd& spool) {
        return send([&](BlobWriter& to) {
            for (std::uint64_t offset = 0;; offset += limits::chunk_bytes) {
                std::string bytes;
                bytes.reserve(limits::chunk_bytes + 1); // sealing adds a byte
                read_at(spool.get(), offset, limits::chunk_bytes, bytes);
                if (bytes.empty()) return;
                to.add(make_chunk(std::move(bytes)));
            }
        });
    }

    void write_files(BlobWriter& to) const {
        if (!fs::exists(folder) || fs::is_empty(folder))
            throw std::runtime_error(folder.native() + " was deleted");
        Listing outputs = read_manifest(folder);
        for (Listed& output : outputs) {
            if (output.entry.kind != Entry::Kind::file) continue;
            struct stat info{};
            checked(stat((folder / output.source).c_str(), &info), output.entry.path);
            output.identity = Identity::of(info);
            output.identity.size = output.entry.size;
            output.has_several_names = true;
        }
        HashMemory none;
        write_bundle(folder, std::move(outputs), to, none);
    }

    void run() {
        try {
            outcome.attachments = {send(output), send(error_output), send([&](BlobWriter& to) {
                                       if (has_files) write_files(to);
                                   })};
        } catch (const std::exception& error) {
            outcome.error = error.what();
        } catch (const Cancelled&) {
            outcome.error = "cancelled";
        }
        for (Fd* spool : {&output, &error_output}) {
            if (ftruncate(spool->get(), 0) != 0) outcome.error = "its spool cannot be cleared";
            spool->close();
        }
        remove_folder(folder);
        is_done = true;
    }
};

class SpoolParcel final : public Parcel {
public:
    SpoolParcel(Background& background, int output, int error_output, const fs::path& folder,
                bool& is_tidy)
        : outflow_(new Outflow{background, Fd(fcntl(output, F_DUPFD_CLOEXEC, 0)),
                               Fd(fcntl(error_output, F_DUPFD_CLOEXEC, 0)), folder}),
          is_tidy_(is_tidy) {
        is_tidy = false;
        for (const int spool : {output, error_output}) size_ += size_of(spool);
        // Only far enough to tell small from large, since this is the event loop.
        std::error_code none;
        for (const auto& entry : fs::recursive_directory_iterator(
                 folder, fs::directory_options::skip_permission_denied, none)) {
            size_ += 4 * limits::KiB + (entry.is_regular_file(none) ? entry.file_size(none) : 0);
            if (size_ > limits::chunk_bytes) break;
        }
    }
    ~SpoolParcel() override {
        is_tidy_ = outflow_->is_done;
        outflow_->channel.cancel();
        begin();
        if (!has_begun_) outflow_->run(); // which now only tidies up
    }

    [[nodiscard]] bool is_large() const override { return size_ > limits::chunk_bytes; }
    [[nodiscard]] std::optional<Chunk> next() override {
        begin();
        return outflow_->channel.try_take();
    }
    [[nodiscard]] std::optional<Outcome> outcome() const override {
        return outflow_->is_done && outflow_->channel.is_empty() ? std::optional(outflow_->outcome)
                                                                 : std::nullopt;
    }

private:
    void begin() try {
        if (!has_begun_) outflow_->background.run([outflow = outflow_] { outflow->run(); });
        has_begun_ = true;
    } catch (const std::system_error&) {
        return; // there is no thread to be had just now
    }

    std::shared_ptr<Outflow> outflow_;
    bool& is_tidy_;
    bool has_begun_ = false;
    std::uint64_t size_ = 0;
};

} // namespace

std::unique_ptr<Parcel> spool_parcel(Background& background, int output, int error_output,
                                     const fs::path& folder, bool& is_tidy) {
    return std::make_unique<SpoolParcel>(background, output, error_output, folder, is_tidy);
}

} // namespace peergrid
