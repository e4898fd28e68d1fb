#include "net/discovery.hpp"

#include <doctest/doctest.h>

using namespace peergrid;

TEST_CASE("only the grid's key gets an answer, and only the asker can read it") {
    const DiscoveryCodec ours("our key");
    const DiscoveryCodec theirs("their key");
    const std::string nonce(DiscoveryCodec::nonce_bytes, 'n');

    const std::string answer = ours.answer(ours.query(nonce), 7418).value();
    CHECK(ours.port(answer, nonce) == 7418);
    CHECK(ours.answer(ours.query(nonce), 7418) != answer);
    CHECK_FALSE(ours.answer(theirs.query(nonce), 7418));
    CHECK_FALSE(ours.answer("", 7418));
    CHECK_FALSE(theirs.port(answer, nonce));
    CHECK_FALSE(ours.port(answer, std::string(nonce.size(), 'm')));
    for (std::size_t i = 0; i < answer.size(); ++i) {
        std::string forged = answer;
        forged[i] ^= 1;
        CHECK_FALSE(ours.port(forged, nonce));
    }
}
