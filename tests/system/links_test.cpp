// What a peer does with connections that are not what they should be.
#include <list>

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <poll.h>
#include <unistd.h>

#include "../support/checks.hpp"
#include "core/wire.hpp"
#include "home/ticket.hpp"
#include "net/grid_key.hpp"
#include "net/listener.hpp"

using namespace peergrid;
using namespace peergrid::harness;

namespace {

using Context = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

Fd dial(const Ticket& ticket, in_addr_t from = INADDR_LOOPBACK) {
    Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in own{AF_INET, 0, {htonl(from)}};
    checked(bind(socket.get(), reinterpret_cast<const sockaddr*>(&own), sizeof own), "bind");
    const sockaddr_in address{AF_INET,
                              htons(HostPort::parse(ticket.addresses.at(0)).port.value()),
                              {htonl(INADDR_LOOPBACK)}};
    checked(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
    return socket;
}

Fd accept_one(const Listener& listener) {
    pollfd waiting{listener.socket.get(), POLLIN, 0};
    REQUIRE(poll(&waiting, 1, 60'000) == 1);
    return Fd(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
}

class Tls {
public:
    Tls(const Context& context, Fd socket, int (*handshake)(SSL*))
        : socket_(std::move(socket)), ssl_(SSL_new(context.get()), SSL_free) {
        std::ignore = std::signal(SIGPIPE, SIG_IGN);
        SSL_set_fd(ssl_.get(), socket_.get());
        is_open = handshake(ssl_.get()) == 1;
    }
    void send(std::uint64_t size, const std::string& frame) {
        const std::string bytes =
            std::string(reinterpret_cast<const char*>(&size), sizeof size) + frame;
        SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
    }
    void say_hello(std::uint32_t protocol) {
        Outgoing hello;
        hello->initHello().setProtocol(protocol);
        send(hello.frame().size(), hello.frame());
    }
    bool is_greeted() {
        char byte = 0;
        return SSL_read(ssl_.get(), &byte, 1) == 1;
    }
    std::size_t read_to_end() {
        std::size_t total = 0;
        std::array<char, 4096> buffer{};
        for (int count = 0; (count = SSL_read(ssl_.get(), buffer.data(), buffer.size())) > 0;)
            total += static_cast<std::size_t>(count);
        return total;
    }

    bool is_open;

private:
    Fd socket_;
    std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

Context with_own_certificate() {
    Context context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
        EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
    const std::unique_ptr<X509, void (*)(X509*)> certificate(X509_new(), X509_free);
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), nullptr);
    REQUIRE(SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1);
    return context;
}

} // namespace

TEST_CASE_FIXTURE(TestGrid, "a peer names what is wrong with a connection, and serves on") {
    start_ups(1);
    const Child& peer = *peers().front().process;
    const auto logs = [&](const std::string& text) {
        return eventually([&] { return contains(peer.err(), text); });
    };
    const Ticket own = Ticket::load(ticket());
    GridKey key(own.key);
    const Context keyed(key.new_context(), SSL_CTX_free);

    const Fd scanner = dial(own);
    write_all(scanner.get(), "GET / HTTP/1.0\r\n\r\n");
    CHECK(logs("it does not hold this grid's ticket"));
    CHECK_FALSE(
        Tls({SSL_CTX_new(TLS_client_method()), SSL_CTX_free}, dial(own), SSL_connect).is_open);

    Tls oversized(keyed, dial(own), SSL_connect);
    oversized.send(1ULL << 40, "");
    oversized.read_to_end();
    CHECK(logs("a frame of 1099511627776 bytes; the limit is"));

    Tls malformed(keyed, dial(own), SSL_connect);
    malformed.send(16, std::string(16, '\x7f'));
    malformed.read_to_end();
    CHECK(logs("malformed message"));

    Tls newer(keyed, dial(own), SSL_connect);
    newer.say_hello(99);
    newer.read_to_end();
    CHECK(logs("version 99 of the protocol, and this program speaks version 2"));
}

TEST_CASE_FIXTURE(TestGrid,
                  "silent and slow strangers crowd out nobody, even where descriptors are few") {
    const Child& peer =
        start("up", {"up", "--cpus", "1", "--listen", "127.0.0.1:0"}, {"prlimit", "--nofile=128"});
    await_peers(1);
    const Ticket own = Ticket::load(ticket());
    GridKey key(own.key);
    const Context keyed(key.new_context(), SSL_CTX_free);

    Fd from_afar = dial(own); // whose handshake takes as long as all theirs
    std::vector<Fd> strangers;
    for (int count = 0; count < 400; ++count) {
        strangers.push_back(dial(own, INADDR_LOOPBACK + 1));
        if (count % 2 == 0) write_all(strangers.back().get(), "\x16\x03\x01"); // how TLS begins
    }
    check_prints(run({"submit", "--wait", "--", "echo", "fine"}), "fine\n");
    CHECK(Tls(keyed, std::move(from_afar), SSL_connect).is_open);
    CHECK_FALSE(contains(peer.err(), "Too many open files"));
}

TEST_CASE_FIXTURE(TestGrid, "those who hold the key do not undo each other's handshakes") {
    start("up", {"up", "--cpus", "1", "--listen", "127.0.0.1:0"}, {"prlimit", "--nofile=128"});
    await_peers(1);
    const Ticket own = Ticket::load(ticket());
    GridKey key(own.key);
    const Context keyed(key.new_context(), SSL_CTX_free);

    const auto until_answered = [](SSL* link) {
        SSL_set0_rbio(link, BIO_new(BIO_s_mem())); // so that it stops after its first message
        SSL_connect(link);
        pollfd answer{SSL_get_wfd(link), POLLIN, 0};
        REQUIRE(poll(&answer, 1, 60'000) == 1);
        return SSL_set_rfd(link, answer.fd);
    };
    std::list<Tls> crowd; // of more than the 32 strangers that this peer takes
    while (crowd.size() < 48) crowd.emplace_back(keyed, dial(own), until_answered);
    CHECK(std::ranges::all_of(crowd, &Tls::is_greeted));
}

TEST_CASE_FIXTURE(TestGrid, "a client waits for a peer that is too busy to answer at once") {
    start_ups(1);
    Child& peer = *peers().front().process;
    peer.signal(SIGSTOP);
    const auto client = launch({"jobs", "--json"});
    CHECK(eventually([&] { return contains(client->err(), "waiting for the grid to answer"); }));
    SUBCASE("until it does") {
        peer.signal(SIGCONT);
        CHECK(client->wait().out == "[]\n");
    }
    SUBCASE("but not for ever") {
        check_refused(client->wait(), 3, "cannot reach the grid");
        peer.signal(SIGCONT);
    }
}

TEST_CASE_FIXTURE(TestGrid, "a client refuses a server that is not the grid") {
    const Listener listener = Listener::open({"127.0.0.1", 0}, 0);
    Ticket own = Ticket::draw();
    own.addresses = {listener.bound.address()};
    const auto client = launch({"jobs", "--ticket", write("ticket", own.text())});

    SUBCASE("one that ignores the key and shows a certificate") {
        Tls server(with_own_certificate(), accept_one(listener), SSL_accept);
        server.say_hello(1);
        CHECK(server.read_to_end() == 0);
        check_refused(client->wait(), 3, "it ignored the key");
    }
    SUBCASE("one that speaks another version") {
        GridKey key(own.key);
        Tls server({key.new_context(), SSL_CTX_free}, accept_one(listener), SSL_accept);
        server.say_hello(99);
        check_refused(client->wait(), 3,
                      "version 99 of the protocol, and this program speaks version 2");
    }
}
