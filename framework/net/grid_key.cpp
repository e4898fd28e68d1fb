#include "net/grid_key.hpp"

#include <array>

#include <openssl/ssl.h>

#include "core/fail.hpp"
#include "core/hash.hpp"

namespace peergrid {
namespace {

// Sent in the clear, so it says nothing about which grid this is.
constexpr std::array<unsigned char, 8> identity{'p', 'e', 'e', 'r', 'g', 'r', 'i', 'd'};
constexpr std::array<unsigned char, 2> aes_128_gcm_sha256{0x13, 0x01};

// Asio keeps its own pointer in the context's application data.
int key_slot() {
    static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
    return slot;
}

SSL_SESSION* new_session(SSL* link) {
    const auto& key =
        *static_cast<const GridKey*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(link), key_slot()));
    SSL_SESSION* session = SSL_SESSION_new();
    if (session != nullptr &&
        SSL_SESSION_set1_master_key(session,
                                    reinterpret_cast<const unsigned char*>(key.secret().data()),
                                    key.secret().size()) == 1 &&
        SSL_SESSION_set_cipher(session, SSL_CIPHER_find(link, aes_128_gcm_sha256.data())) == 1 &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1)
        return session;
    SSL_SESSION_free(session);
    return nullptr;
}

int offer_key(SSL* link, const EVP_MD* /*digest*/, const unsigned char** id, std::size_t* id_size,
              SSL_SESSION** session) {
    *id = identity.data();
    *id_size = identity.size();
    *session = new_session(link);
    return *session != nullptr ? 1 : 0;
}

int find_key(SSL* link, const unsigned char* /*id*/, std::size_t /*id_size*/,
             SSL_SESSION** session) {
    *session = new_session(link);
    return *session != nullptr ? 1 : 0;
}

} // namespace

GridKey::GridKey(const std::string& key) {
    change(key);
}

void GridKey::change(const std::string& key) {
    secret_ = hmac_sha256(key, "peergrid links");
}

SSL_CTX* GridKey::new_context() {
    SSL_CTX* context = SSL_CTX_new(TLS_method());
    if (context == nullptr || SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") != 1 ||
        SSL_CTX_set_ex_data(context, key_slot(), this) != 1) {
        SSL_CTX_free(context);
        unavailable("this system's OpenSSL does not offer TLS 1.3");
    }
    // Left to choose, OpenSSL 3.0 sets up every curve for every link, which doubles a command's
    // time.
    SSL_CTX_set1_groups_list(context, "X25519:P-256");
    SSL_CTX_set1_sigalgs_list(context, "ed25519");
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    return context;
}

bool GridKey::was_used(const SSL* link) {
    return SSL_session_reused(link) == 1;
}

} // namespace peergrid
