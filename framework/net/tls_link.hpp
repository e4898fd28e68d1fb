// One TLS connection that carries frames.
// Only the network includes this, since Asio with TLS is slow to compile.
#pragma once

#include <memory>
#include <string>

#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/ssl/context.hpp>
#include <asio/ssl/stream.hpp>
#include <asio/write.hpp>

#include "core/limits.hpp"
#include "core/network.hpp"
#include "net/framing.hpp"
#include "net/grid_key.hpp"

namespace peergrid {

class TlsLink : public std::enable_shared_from_this<TlsLink> {
public:
    using Socket = asio::ip::tcp::socket;

    TlsLink(LinkId id, Socket socket, asio::ssl::context& tls, NetworkEvents& events)
        : id_(id), stream_(std::move(socket), tls), events_(&events) {}

    [[nodiscard]] Socket& socket() { return stream_.next_layer(); }
    [[nodiscard]] bool is_closed() const { return events_ == nullptr; }

    [[nodiscard]] bool has_opened() const { return has_opened_; }

    /// The other end's first message does, so this comes a round trip before the link opens.
    [[nodiscard]] bool has_shown_key() { return GridKey::was_used(stream_.native_handle()); }

    [[nodiscard]] std::size_t backlog() const { return writer_.backlog() + writing_.size(); }

    [[nodiscard]] std::size_t bulk_backlog() const { return writer_.bulk_backlog(); }

    void handshake(bool as_dialler) {
        fcntl(socket().native_handle(), F_SETFD, FD_CLOEXEC);
        std::error_code ignored; // a private grid's link is no TCP socket
        socket().set_option(asio::ip::tcp::no_delay(true), ignored);
        socket().set_option(asio::socket_base::keep_alive(true), ignored);
        constexpr int probe_count = 3;
        constexpr int probe_interval = limits::keepalive_timeout.count() / (probe_count + 1);
        for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, probe_interval),
                                            {TCP_KEEPINTVL, probe_interval},
                                            {TCP_KEEPCNT, probe_count}})
            setsockopt(socket().native_handle(), IPPROTO_TCP, option, &value, sizeof value);
        // Or the kernel would queue megabytes of bulk ahead of the next urgent frame.
        const int unsent = 2 * limits::bulk_piece_bytes;
        setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent,
                   sizeof unsent);
        const auto role =
            as_dialler ? asio::ssl::stream_base::client : asio::ssl::stream_base::server;
        stream_.async_handshake(role, [self = shared_from_this()](std::error_code error) {
            self->on_handshake(error);
        });
    }

    void on_connected() {
        handshake(true);
        events_->on_activity(id_);
    }

    /// Returns whether the link needs a `flush` that it did not need before.
    bool queue(std::string_view frame) {
        const bool was_idle = writer_.backlog() == 0;
        writer_.add(frame);
        return was_idle || writer_.backlog() > limits::link_backlog_bytes;
    }

    void queue_bulk(std::string frame) { writer_.add_bulk(std::move(frame)); }

    void flush() {
        const std::size_t waiting = writer_.backlog() + writer_.bulk_backlog();
        if (is_closed() || waiting == 0) return;
        if (waiting > limits::link_backlog_bytes) {
            asio::post(socket().get_executor(), [self = shared_from_this()] {
                self->fail(LinkEnd::broken, "it reads too slowly");
            });
        } else if (writing_.empty()) {
            writer_.take(writing_);
            asio::async_write(stream_, asio::buffer(writing_),
                              [self = shared_from_this()](std::error_code error, std::size_t) {
                                  self->on_written(error);
                              });
        }
    }

    void close() {
        events_ = nullptr;
        std::error_code ignored;
        socket().close(ignored);
    }

    void fail(LinkEnd end, const std::string& detail) {
        NetworkEvents* events = events_;
        close();
        if (events != nullptr) events->on_close(id_, end, detail);
    }

private:
    void on_handshake(std::error_code error) {
        if (is_closed()) return;
        if (error && error.category() != asio::error::get_ssl_category()) {
            fail(LinkEnd::broken, error.message());
        } else if (error || !has_shown_key()) {
            fail(LinkEnd::rejected, error ? error.message() : "it ignored the key");
        } else {
            has_opened_ = true;
            events_->on_open(id_);
            read();
        }
    }

    void read() {
        if (is_closed()) return;
        const std::span<char> room = reader_.room();
        stream_.async_read_some(
            asio::buffer(room.data(), room.size()),
            [self = shared_from_this()](std::error_code error, std::size_t count) {
                self->on_read(error, count);
            });
    }

    void on_read(std::error_code error, std::size_t count) {
        if (error) {
            fail(LinkEnd::broken, "the connection closed");
            return;
        }
        reader_.fill(count);
        try {
            for (std::optional<std::string_view> frame; !is_closed() && (frame = reader_.next());)
                events_->on_frame(id_, *frame);
        } catch (const std::length_error& too_long) {
            fail(LinkEnd::rejected, too_long.what());
        }
        if (!is_closed() && reader_.is_mid_frame()) events_->on_activity(id_);
        read();
    }

    void on_written(std::error_code error) {
        // The reader reports the end, once it has delivered what the other side said last.
        if (error) return;
        writing_.clear();
        if (writing_.capacity() > limits::kept_buffer_bytes) writing_.shrink_to_fit();
        flush();
    }

    LinkId id_;
    asio::ssl::stream<Socket> stream_;
    NetworkEvents* events_; // null once closed
    bool has_opened_ = false;
    FrameReader reader_;
    FrameWriter writer_;
    std::string writing_;
};

} // namespace peergrid
