#include "home/ticket.hpp"

#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "net/address.hpp"

namespace peergrid {
namespace {

constexpr std::size_t grid_bytes = 8;

// The library would convert any number, however badly it fits.
std::optional<std::int64_t> whole_number(const nlohmann::json& json) {
    if (!json.is_number_unsigned() || json.get<std::uint64_t>() > INT64_MAX / 2)
        return std::nullopt;
    return json.get<std::int64_t>();
}

} // namespace

Ticket Ticket::draw() {
    return {to_hex(random_bytes(grid_bytes)), random_bytes(key_bytes), {}};
}

Ticket Ticket::with_new_key() const {
    return {grid, random_bytes(key_bytes), addresses, std::max(std::time(nullptr), rekeyed + 1)};
}

std::optional<Ticket> Ticket::load_if_there(const fs::path& file) {
    if (!fs::exists(file)) return std::nullopt;
    return load(file);
}

Ticket Ticket::load(const fs::path& file) {
    try {
        return parse(read_file(file, limits::ticket_bytes), file);
    } catch (const std::system_error& error) {
        unavailable(
            "cannot read the ticket {}: {}; start a grid with `peergrid up`, or name the ticket "
            "of one with --ticket",
            file.native(), error.code().message());
    }
}

Ticket Ticket::parse(std::string_view text, const std::string& origin) {
    std::int64_t version = 0;
    try {
        const auto json = nlohmann::json::parse(text);
        version = whole_number(json.at("peergrid_ticket")).value_or(0);
        const auto rekeyed = whole_number(json.value("rekeyed", nlohmann::json(0U)));
        if (rekeyed && version > 0 && version <= limits::ticket_version) {
            Ticket ticket{to_hex(from_hex(json.at("grid"))), from_hex(json.at("key"))};
            for (const auto& address : json.at("addresses"))
                ticket.addresses.push_back(HostPort::parse(address).address());
            ticket.rekeyed = *rekeyed;
            if (ticket.key.size() == key_bytes && ticket.grid.size() == 2 * grid_bytes)
                return ticket;
        }
    } catch (const nlohmann::json::exception&) {
        version = 0; // its message could quote the key
    } catch (const Error& error) {
        unavailable("the ticket {} is damaged: {}", origin, error.what());
    }
    if (version > limits::ticket_version)
        unavailable("the ticket {} has version {}, and this program reads up to version {}; "
                    "upgrade peergrid",
                    origin, version, limits::ticket_version);
    unavailable(
        "{} is not a peergrid ticket, or not all of one; write one with `peergrid invite FILE`",
        origin);
}

std::string Ticket::text() const {
    const nlohmann::ordered_json json{{"peergrid_ticket", limits::ticket_version},
                                      {"grid", grid},
                                      {"key", to_hex(key)},
                                      {"rekeyed", rekeyed},
                                      {"addresses", addresses}};
    return json.dump(2) + '\n';
}

} // namespace peergrid
