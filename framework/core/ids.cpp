#include "core/ids.hpp"

#include <fmt/core.h>
#include <peergrid/status.hpp>

namespace peergrid {
namespace {
// No i, l, o or u, which people misread.
constexpr std::string_view alphabet = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr std::size_t random_characters = 8;
} // namespace

std::string peer_name(std::uint64_t peer) {
    return fmt::format("{:012x}", peer);
}

std::string to_string(PeerId id) {
    return peer_name(raw(id));
}

JobId make_job_id(const std::string& group, std::uint64_t random) {
    JobId id = group + '-';
    for (std::size_t i = 0; i < random_characters; ++i, random /= alphabet.size())
        id += alphabet[random % alphabet.size()];
    return id;
}

bool could_be_job_id(const std::string& text) {
    const std::size_t last = text.find_last_not_of(alphabet);
    return last != std::string::npos && text[last] == '-' &&
           text.size() == last + 1 + random_characters;
}

std::string group_of(const JobId& job) {
    return job.substr(0, job.rfind('-'));
}

} // namespace peergrid
