// peergrid(1), written from the commands' own help.
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "syntax.hpp"

namespace peergrid::cli {
namespace {

constexpr std::string_view head =
    R"(.TH PEERGRID 1 "" "peergrid )" PEERGRID_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
peergrid \- one pool of compute from your Linux machines
.SH SYNOPSIS
.B peergrid
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
peergrid runs jobs of independent tasks on this machine's cores, or on a grid of many machines.
Any of them may die: the job goes on, and no result is lost.
.PP
Whoever holds a grid's ticket can run any code on its workers.
Defaults stand in brackets below.
.SH COMMANDS
)";

constexpr std::string_view tail = R"(.SH ENVIRONMENT
.TP
.B PEERGRID_HOME
The folder for the ticket and for peers' state; by default
.IR ~/.local/state/peergrid .
.TP
.B PEERGRID_TICKET
The path of the ticket, in place of the home's.
.SH EXIT STATUS
0 if done; 1 if a task failed or was cancelled; 2 for bad usage or input, or no such job;
3 if the grid is unreachable or refused the ticket; 4 for the results of a job that has not ended;
130 if interrupted.
.SH SEE ALSO
The manual, in
.IR /usr/share/doc/peergrid .
)";

std::string roff(std::string_view text) {
    std::string escaped = R"(\&)"; // or a leading . would be a request
    for (const char c : text)
        escaped += c == '\\'   ? R"(\e)"
                   : c == '-'  ? R"(\-)"
                   : c == '\'' ? R"(\(aq)"
                   : c == '`'  ? R"(\(ga)"
                               : std::string(1, c);
    return escaped;
}

void add_command(std::string& page, const std::string& before, const Syntax& command) {
    const std::string name = before + ' ' + command.name;
    for (const Syntax& below : command.commands) add_command(page, name, below);
    if (!command.commands.empty()) return;

    page += fmt::format(".SS \"{}\"\n{}.\n", name, roff(command.summary));
    for (const Syntax::Option& option : command.options)
        if (option.names.empty() || option.names.back() != "--help")
            page += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n",
                                roff(fmt::format("{}", fmt::join(option.names, ", "))),
                                option.names.empty() || option.value.empty() ? "" : " ",
                                roff(option.value), roff(option.help));
    page += ".PP\n";
    for (const std::string& line : split(command.footer, '\n')) page += roff(line) + "\n.br\n";
}

} // namespace

std::string manual_page() {
    std::string page(head);
    for (const Syntax& command : syntax().commands) add_command(page, "peergrid", command);
    return page += tail;
}

} // namespace peergrid::cli
