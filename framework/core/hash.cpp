#include "core/hash.hpp"

#include <sys/random.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "core/fail.hpp"

namespace peergrid {
namespace {

const unsigned char* in(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* out(std::string& bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

} // namespace

ChunkHash sha256(std::string_view bytes) {
    ChunkHash hash(SHA256_DIGEST_LENGTH, '\0');
    SHA256(in(bytes), bytes.size(), out(hash));
    return hash;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
    std::string code(SHA256_DIGEST_LENGTH, '\0');
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), in(bytes), bytes.size(), out(code),
         nullptr);
    return code;
}

std::string random_bytes(std::size_t count) {
    std::string bytes(count, '\0');
    if (getentropy(bytes.data(), count) != 0) unavailable("no random bytes: {}", errno_text());
    return bytes;
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

std::string from_hex(const std::string& hex) {
    std::string bytes(hex.size() / 2, '\0');
    std::size_t size = 0;
    if (OPENSSL_hexstr2buf_ex(out(bytes), bytes.size(), &size, hex.c_str(), '\0') != 1) size = 0;
    bytes.resize(size);
    return bytes;
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(out(text), in(bytes), static_cast<int>(bytes.size()));
    return text;
}

} // namespace peergrid
