#include "commands.hpp"
#include "core/fail.hpp"
#include "home/home.hpp"
#include "peer/peer_process.hpp"

namespace peergrid::cli {
namespace {

// The ticket in use and the home's, as far as they are this grid's.
std::map<fs::path, Ticket> tickets_of(const std::string& grid, const std::string& given) {
    std::map<fs::path, Ticket> tickets;
    for (const fs::path& file : {Home::ticket_path(given), Home().own_ticket()})
        if (const auto ticket = Ticket::load_if_there(file); ticket && ticket->grid == grid)
            tickets[fs::canonical(file)] = *ticket;
    return tickets;
}

} // namespace

ExitCode rekey(const Arguments& arguments, Terminal& terminal) {
    const bool draws = arguments.new_ticket.empty();
    Ticket ticket =
        Ticket::load(draws ? Home::ticket_path(arguments.ticket) : fs::path(arguments.new_ticket));
    const std::map<fs::path, Ticket> own = tickets_of(ticket.grid, arguments.ticket);
    for (const auto& [file, other] : own) {
        if (draws && other.supersedes(ticket)) ticket = other;
        if (other.key != ticket.key && !ticket.supersedes(other) && !draws)
            bad_input(
                "the key of {} is no newer than that of {}; run `peergrid rekey` on one machine, "
                "and bring its ticket to the others",
                arguments.new_ticket, file.native());
    }
    if (draws) ticket = ticket.with_new_key();
    bool is_new = false;
    for (const auto& [file, other] : own)
        if (ticket.supersedes(other))
            is_new = write_file(file, ticket.text(), {.mode = state_file_mode});
    const std::size_t peers = rekey_peers(ticket);

    if (arguments.json)
        terminal.print(fmt::format("{{\"new_key\":{},\"peers\":{}}}\n", is_new, peers));
    else if (own.empty() && peers == 0)
        bad_input(
            "this home has no ticket or peer of that grid; join it with `peergrid up --ticket {}`",
            arguments.new_ticket);
    else
        terminal.say(fmt::format(
            "the new key is in {}{}", own.empty() ? "use" : own.begin()->first.native(),
            peers == 0 ? "" : fmt::format(", and {} here took it", count_of(peers, "peer"))));
    if (draws)
        terminal.say(
            "other machines keep the old key until they get this ticket: run `peergrid pool ssh "
            "HOST...`, or copy it and run `peergrid rekey --from FILE` there");
    return exit_done;
}

} // namespace peergrid::cli
