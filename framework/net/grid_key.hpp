// TLS 1.3 under the grid's key. There are no certificates: holding the key is the proof.
#pragma once

#include <string>

#include <openssl/types.h>

#include "core/ambient.hpp"

namespace peergrid {

class GridKey : Pinned {
public:
    explicit GridKey(const std::string& key);

    /// For the handshakes that follow.
    void change(const std::string& key);

    /// A new context for both ends of links, which must not outlive this. The caller frees it.
    [[nodiscard]] SSL_CTX* new_context();
    /// A server can ignore the key and show a certificate instead, so check after each handshake.
    [[nodiscard]] static bool was_used(const SSL* link);

    [[nodiscard]] const std::string& secret() const { return secret_; }

private:
    std::string secret_;
};

} // namespace peergrid
