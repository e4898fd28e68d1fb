#include "client/sender.hpp"

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "files/bundle_writer.hpp"

namespace peergrid {

Blob Sender::send(const fs::path& root, Listing listing, std::size_t most_inline) {
    if (const std::uint64_t size = bundle_size(listing); size > most_inline) total_ += size;
    BlobWriter bundle([this](Chunk chunk) { add(std::move(chunk)); }, most_inline);
    try {
        write_bundle(root, std::move(listing), bundle, connection_.client().hashes);
    } catch (const std::system_error& error) {
        bad_input("cannot read {}", error.what());
    }
    return bundle.finish();
}

Blob Sender::send_row(std::string_view row) {
    total_ += row.size();
    BlobWriter bundle([this](Chunk chunk) { add(std::move(chunk)); }, 0);
    bundle.write(Entry{.mode = 0600, .size = row.size(), .path = spilled_row_file}.header());
    bundle.cut();
    bundle.write(row);
    return bundle.finish();
}

void Sender::add(Chunk chunk) {
    if (!upload_) {
        Outgoing message;
        init_request(message, holder_).setKnock();
        knock_ = connection_.start(message);
        upload_ = connection_.session().upload(holder_);
    }
    const bool has_bytes = !chunk.bytes.empty();
    upload_->add(std::move(chunk));
    // Hashes alone gather, and go in one message.
    if (has_bytes || !upload_->has_room()) wait([&] { return upload_->has_room(); });
}

void Sender::finish() {
    if (upload_) wait([&] { return upload_->is_safe(); });
}

void Sender::wait(const std::function<bool()>& done) {
    const Mesh& mesh = connection_.mesh();
    std::uint64_t safe_bytes = upload_->safe_bytes();
    Time since = mesh.now();
    connection_.wait([&] {
        if (upload_->source_failed()) bad_input("{}", upload_->error());
        if (!upload_->error().empty())
            unavailable("the job's files cannot be stored: {}", upload_->error());
        if (std::exchange(safe_bytes, upload_->safe_bytes()) != upload_->safe_bytes())
            since = mesh.now();
        if (progress_) progress_("sending", std::min(safe_bytes, total_), total_);
        if (done()) return true;
        if (chunk_rule(mesh).copies == 0 && mesh.now() - since > limits::unavailable_patience)
            unavailable("the group has no cache to keep the job's files; start `peergrid cache`");
        if (mesh.now() - since > limits::lead_patience)
            unavailable("the caches have stored nothing for {} s; `peergrid peers` lists them",
                        limits::lead_patience / std::chrono::seconds(1));
        return false;
    });
}

void Sender::abandon() noexcept {
    upload_.reset();
    Outgoing message;
    init_request(message, holder_).setAbandon();
    connection_.try_call(message);
}

} // namespace peergrid
