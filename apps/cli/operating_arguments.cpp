#include "operating_arguments.hpp"

#include "core/fail.hpp"
#include "core/units.hpp"
#include "core/where.hpp"
#include "peer_arguments.hpp"

namespace peergrid::cli {
namespace {

using Text = OptionGroup::Text;

void add_ssh(CLI::App& command, Arguments& arguments) {
    command.footer("Options for ssh go after --.\n\nExample:\n  peergrid pool ssh node1 ann@node2 "
                   "--cpus 8 -- -p 2222");
    command.add_option("HOST", arguments.ssh.hosts, "As you would give it to ssh")
        ->required()
        ->type_name("");
    OptionGroup{command}.ticket(arguments.ticket);
    command.add_flag("--down", arguments.ssh.stops, "Stop the grid's peers there, as `down` does");
    add_peer_options(command, arguments.peer, true);
}

void add_slurm(CLI::App& command, Arguments& arguments) {
    command.footer("Options for sbatch go after --.\n\nExample:\n  peergrid pool slurm --max 20 -- "
                   "--partition=batch --time=4:00:00 -c 16");
    pool::BatchPlan& plan = arguments.batch;
    const OptionGroup group{command};
    group.ticket(arguments.ticket);
    group.number("--max", "Allocations at once", plan.most, 1, limits::allocations)->required();
    group.value("--idle", "TIME", "Give one back after this long without a task [5m]",
                [&plan](Text time) { plan.idle = parse_time("--idle", time); });
    group.value("--name", "NAME", "Tells it from the grid's other pools [slurm]",
                [&plan](Text name) {
                    check_attribute_name("--name", name);
                    plan.name = name;
                });
    add_place_options(command, arguments.peer.options);
    add_offer_options(command, arguments.peer.options);
}

} // namespace

void add_dashboard_options(CLI::App& command, Arguments& arguments) {
    OptionGroup{command}.number("--port", "On loopback; 0 is any [7419, or a free one]",
                                arguments.port, 0, UINT16_MAX);
}

void add_service_options(CLI::App& command, Arguments& arguments) {
    command
        .add_option("ROLE", arguments.service_role, "up, monitor, scheduler, worker or cache [up]")
        ->type_name("");
    OptionGroup{command}.text("--user", "NAME", "Make it a system unit, which runs as this user",
                              arguments.service_user);
    add_peer_options(command, arguments.peer, true);
}

void add_pool_commands(CLI::App& pool, Arguments& arguments) {
    add_ssh(*pool.add_subcommand("ssh", "Start a peer on each host, bringing the program")
                 ->group("Pools"),
            arguments);
    add_slurm(*pool.add_subcommand("slurm", "Keep Slurm allocations for as long as work waits")
                   ->group("Pools"),
              arguments);
}

void finish_pool(const CLI::App& pool, const std::vector<std::string>& rest, Arguments& arguments) {
    if (pool.get_subcommands().empty())
        bad_input("`peergrid pool` takes ssh or slurm; see `peergrid pool --help`");
    const CLI::App& command = *pool.get_subcommands().front();
    arguments.pool = command.get_name();
    arguments.ssh.ticket = arguments.batch.ticket = arguments.ticket;
    arguments.ssh.ssh_options = arguments.batch.options = rest;
    arguments.ssh.peer_options = arguments.batch.peer_options = peer_words(command);
    if (arguments.ssh.stops && !arguments.ssh.peer_options.empty())
        bad_input("--down takes no {}", arguments.ssh.peer_options.front());
    if (const auto& labels = arguments.peer.options.labels; labels && arguments.pool != "ssh") {
        if (labels->empty())
            bad_input("a pool's workers remember no labels, so leave out --label none");
        for (const auto& [name, value] : *labels)
            if (name == pool::label::pool || name.starts_with(pool::label::allocation))
                bad_input("--label {}: the pool sets that itself", name);
    }
}

} // namespace peergrid::cli
