#include "slow_link.hpp"

#include <thread>

#include <asio.hpp>

namespace peergrid::bench {
namespace {

using asio::ip::tcp;
using Socket = std::shared_ptr<tcp::socket>;

// Timers with rising deadlines fire in order. The write blocks, which a peer on loopback makes
// brief.
void pump(const Socket& from, const Socket& to, std::chrono::microseconds delay) {
    from->async_wait(tcp::socket::wait_read, [=](std::error_code error) {
        std::string bytes(error ? 0 : std::max<std::size_t>(from->available(error), 1), '\0');
        bytes.resize(error ? 0 : from->read_some(asio::buffer(bytes), error));
        if (!error) pump(from, to, delay);
        const auto timer = std::make_shared<asio::steady_timer>(from->get_executor(), delay);
        timer->async_wait([timer, to, bytes = std::move(bytes)](std::error_code gone) {
            if (bytes.empty())
                to->shutdown(tcp::socket::shutdown_both, gone);
            else
                asio::write(*to, asio::buffer(bytes), gone);
        });
    });
}

} // namespace

struct SlowLink::Relay {
    void accept() {
        front.async_accept([this](std::error_code error, tcp::socket accepted) {
            const auto near = std::make_shared<tcp::socket>(std::move(accepted));
            const auto far = std::make_shared<tcp::socket>(context);
            if (!error) far->connect(back.local_endpoint(), error);
            for (const auto& [from, to] : {std::pair(near, far), {far, near}}) {
                if (!error) from->set_option(tcp::no_delay(true), error);
                if (!error) pump(from, to, delay);
            }
            accept();
        });
    }

    std::chrono::microseconds delay{};
    asio::io_context context;
    tcp::acceptor front{context, {asio::ip::address_v4::loopback(), 0}};
    tcp::acceptor back{context, tcp::v4()}; // holds the port without listening
    std::jthread thread;
};

SlowLink::SlowLink(std::chrono::microseconds each_way) : relay_(std::make_unique<Relay>()) {
    relay_->delay = each_way;
    relay_->back.set_option(tcp::acceptor::reuse_address(true));
    relay_->back.bind({asio::ip::address_v4::loopback(), 0});
    relay_->accept();
    relay_->thread = std::jthread([this] { relay_->context.run(); });
}

SlowLink::~SlowLink() {
    relay_->context.stop();
}

std::string SlowLink::front() const {
    return "127.0.0.1:" + std::to_string(relay_->front.local_endpoint().port());
}

std::string SlowLink::back() const {
    return "127.0.0.1:" + std::to_string(relay_->back.local_endpoint().port());
}

} // namespace peergrid::bench
