#include "client/blob_source.hpp"

#include "client/client.hpp"
#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {

BlobSource::BlobSource(Connection& connection, const Blob& blob, std::string what,
                       const TransferProgress& progress)
    : connection_(connection), what_(std::move(what)), progress_(progress), inline_(blob.bytes),
      size_(blob.size) {
    if (!blob.is_stored()) return;
    download_ = connection.session().download();
    download_->append(blob);
}

std::string BlobSource::next() {
    if (!download_) return std::exchange(inline_, {});
    download_->set_paused(false);
    std::optional<std::string> bytes;
    wait([&] { return (bytes = download_->pop()) || download_->is_done(); });
    done_ += bytes ? bytes->size() : 0;
    return std::move(bytes).value_or("");
}

bool BlobSource::skip(std::optional<std::string_view> own) {
    if (!download_) return false;
    download_->set_paused(true);
    wait([&] { return download_->next_hash() || download_->is_done(); });
    if (download_->is_done() || (own && sha256(*own) != download_->next_hash())) return false;
    download_->skip();
    done_ += own ? own->size() : limits::chunk_bytes;
    return true;
}

void BlobSource::wait(const std::function<bool()>& done) {
    connection_.wait([&] {
        if (progress_) progress_("fetching", std::min(done_, size_), size_);
        if (done()) return true;
        if (download_->stuck_for() > limits::unavailable_patience && download_->misses_a_cache() &&
            !std::exchange(has_warned_, true))
            connection_.mesh().ambient().warn("waiting for {}: {}", what_, download_->why_stuck());
        // A cache whose disk has failed is not listed while it rests, and may then be back.
        constexpr Duration patience = limits::disk_rest + limits::unavailable_patience;
        if (download_->stuck_for() >
            (download_->misses_a_cache() ? connection_.client().options().patience : patience))
            unavailable("cannot fetch {}: {}", what_, download_->why_stuck());
        return false;
    });
}

} // namespace peergrid
