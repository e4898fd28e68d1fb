// $PEERGRID_HOME: a user's ticket, the addresses learned since, and their peers' folders.
#pragma once

#include "core/member.hpp"
#include "home/ticket.hpp"

namespace peergrid {

class Home {
public:
    /// Creates nothing yet. Throws Error if the environment names no home.
    Home();

    [[nodiscard]] const fs::path& path() const { return path_; }
    [[nodiscard]] fs::path own_ticket() const { return path_ / "ticket"; }
    /// `given`, else $PEERGRID_TICKET; empty if neither is set.
    [[nodiscard]] static fs::path named_ticket(const std::string& given);
    /// That, else the home's own.
    [[nodiscard]] static fs::path ticket_path(const std::string& given);
    /// Returns false if the home has a ticket already, which stays unless this one supersedes it.
    [[nodiscard]] bool save_ticket(const Ticket& ticket) const;

    /// Where default state folders go: in the home, unless that is on a network file system.
    [[nodiscard]] fs::path peers_folder() const;
    /// What clients on this host remember of the files that they have sent. Empty without a home.
    [[nodiscard]] static fs::path hashes_folder();
    /// Holds a locked file for each running peer of this home.
    [[nodiscard]] fs::path running_folder() const;

private:
    fs::path path_;
};

/// Creates a home for a worker whose state ends with it: in $TMPDIR if that is a usable local
/// directory, and otherwise in /var/tmp or /tmp. All of that worker's files then lie inside it.
[[nodiscard]] fs::path create_temporary_home();

/// The addresses of a grid's holders, kept in the home so that an old ticket goes on working. They
/// are only hints, so a home that cannot be read or written is no error.
class AddressBook {
public:
    explicit AddressBook(const Ticket& ticket);

    /// The ticket's, and those learned.
    [[nodiscard]] std::vector<Address> addresses() const;
    void learn(const std::vector<Sighting>& holders, const std::vector<GroupRef>& others);

private:
    std::vector<Address> from_ticket_;
    std::vector<Address> learned_;
    fs::path file_;
};

/// For Member::host_id. It changes at a reboot, and does not depend on the hostname.
[[nodiscard]] std::uint64_t get_host_id();
[[nodiscard]] std::string format_host_id(std::uint64_t host_id);

} // namespace peergrid
