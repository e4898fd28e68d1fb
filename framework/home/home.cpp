#include "home/home.hpp"

#include <algorithm>
#include <ranges>
#include <sstream>

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"
#include "net/address.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

// SQLite's write-ahead log, and our locks, need a local disk.
bool is_network_file_system(const fs::path& path) {
    constexpr std::uint32_t lustre = 0x0BD00BD0;
    constexpr std::uint32_t gpfs = 0x47504653;
    constexpr std::uint32_t beegfs = 0x19830326;
    constexpr std::array<std::uint32_t, 9> kinds{
        NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, AFS_FS_MAGIC,
        AFS_SUPER_MAGIC, CEPH_SUPER_MAGIC, lustre,           gpfs,
        beegfs};
    struct statfs info{};
    return statfs(path.c_str(), &info) == 0 &&
           std::ranges::contains(kinds, static_cast<std::uint32_t>(info.f_type));
}

std::vector<Address> sorted_once(std::vector<Address> addresses) {
    std::ranges::sort(addresses);
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    return addresses;
}

std::vector<Address> read_addresses(const fs::path& file) try {
    std::vector<Address> addresses;
    std::istringstream lines(read_file(file, limits::ticket_bytes));
    for (std::string line; lines >> line;) addresses.push_back(HostPort::parse(line).address());
    return addresses;
} catch (const std::runtime_error&) {
    return {};
}

} // namespace

Home::Home() {
    if (const fs::path home = environment_variable("PEERGRID_HOME"); !home.empty())
        path_ = fs::absolute(home);
    else if (const fs::path state = environment_variable("XDG_STATE_HOME"); state.is_absolute())
        path_ = state / "peergrid";
    else if (const fs::path user = environment_variable("HOME"); !user.empty())
        path_ = user / ".local/state/peergrid";
    else
        bad_input("peergrid has no home: set PEERGRID_HOME or HOME");
}

fs::path Home::named_ticket(const std::string& given) {
    return given.empty() ? environment_variable("PEERGRID_TICKET") : given;
}

fs::path Home::ticket_path(const std::string& given) {
    const fs::path named = named_ticket(given);
    return named.empty() ? Home().own_ticket() : named;
}

bool Home::save_ticket(const Ticket& ticket) const {
    make_folders(path_, true);
    const auto own = Ticket::load_if_there(own_ticket());
    if (own && !ticket.supersedes(*own)) return false;
    return write_file(own_ticket(), ticket.text(),
                      {.replace = own.has_value(), .mode = state_file_mode});
}

fs::path Home::peers_folder() const {
    make_folders(path_, true);
    if (!is_network_file_system(path_)) return path_ / "peers";
    const fs::path local = fmt::format("/var/tmp/peergrid-{}", getuid());
    make_folders(local, true);
    struct stat info{};
    if (lstat(local.c_str(), &info) != 0 || info.st_uid != getuid() || !S_ISDIR(info.st_mode))
        bad_input("{} belongs to someone else; name a folder on a local disk with --dir",
                  local.native());
    return local / to_hex(sha256(path_.native()).substr(0, 6));
}

fs::path Home::hashes_folder() try {
    return Home().path_ / "hashes" / host_name();
} catch (const Error&) {
    return {};
}

fs::path Home::running_folder() const {
    return peers_folder() / "running";
}

fs::path create_temporary_home() {
    for (const fs::path& parent :
         std::array<fs::path, 3>{environment_variable("TMPDIR"), "/var/tmp", "/tmp"})
        if (std::string path = parent / "peergrid-XXXXXX"; parent.is_absolute() &&
                                                           !is_network_file_system(parent) &&
                                                           mkdtemp(path.data()) != nullptr)
            return path;
    bad_input("none of $TMPDIR, /var/tmp and /tmp is a writable directory on a local disk");
}

AddressBook::AddressBook(const Ticket& ticket) : from_ticket_(ticket.addresses) {
    try {
        file_ = Home().path() / "addresses" / ticket.grid;
        learned_ = read_addresses(file_);
    } catch (const std::runtime_error&) {
        file_.clear();
    }
}

std::vector<Address> AddressBook::addresses() const {
    std::vector<Address> all = from_ticket_;
    all.append_range(learned_);
    return sorted_once(std::move(all));
}

void AddressBook::learn(const std::vector<Sighting>& holders, const std::vector<GroupRef>& others) {
    std::vector<Address> live;
    for (const Sighting& holder : holders)
        if (holder.health != Health::lost) live.append_range(holder.member.addresses);
    // A few, since every command dials them all.
    constexpr std::size_t other_groups = 2;
    for (const GroupRef& group : others | std::views::take(other_groups))
        live.append_range(group.addresses);
    live = sorted_once(std::move(live));
    if (file_.empty() || std::ranges::includes(sorted_once(learned_), live)) return;
    // A process that has slept may have old news, so what others wrote stays behind it for a while.
    learned_ = live;
    for (const Address& address : read_addresses(file_))
        if (learned_.size() < live.size() + limits::ticket_addresses &&
            !std::ranges::binary_search(live, address))
            learned_.push_back(address);
    std::string lines;
    for (const Address& address : learned_) lines += address + '\n';
    try {
        make_folders(file_.parent_path());
        write_file(file_, lines, {.sync = false});
    } catch (const std::system_error&) {
        file_.clear();
    }
}

std::uint64_t get_host_id() {
    return stable_hash(get_machine_key());
}

std::string format_host_id(std::uint64_t host_id) {
    return fmt::format("{:016x}", host_id);
}

} // namespace peergrid
