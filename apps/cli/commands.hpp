// What each command does. They return the exit code, or throw Error.
#pragma once

#include <peergrid/job.hpp>

#include "arguments.hpp"
#include "terminal.hpp"

namespace peergrid::cli {

ExitCode run_job_command(const Arguments& arguments, Terminal& terminal);
ExitCode print_results(const JobHandle& job, const Arguments& arguments, Terminal& terminal);
[[nodiscard]] ExitCode exit_code(const JobStatus& status);

ExitCode simulate(const Arguments& arguments, Terminal& terminal);

ExitCode start_peer(const Arguments& arguments);
ExitCode stop_peers(const Arguments& arguments, Terminal& terminal);
ExitCode invite(const Arguments& arguments, Terminal& terminal);
ExitCode list_peers(const Arguments& arguments, Terminal& terminal);
ExitCode remove_peers(const Arguments& arguments, Terminal& terminal);
ExitCode rekey(const Arguments& arguments, Terminal& terminal);

ExitCode serve_dashboard(const Arguments& arguments, Terminal& terminal);
ExitCode run_pool(const Arguments& arguments, Terminal& terminal);
ExitCode print_service(const Arguments& arguments, Terminal& terminal);

} // namespace peergrid::cli
