#include "peer_arguments.hpp"

#include "core/units.hpp"
#include "machine/gpus.hpp"
#include "net/address.hpp"

namespace peergrid::cli {
namespace {

using Text = OptionGroup::Text;
using Texts = OptionGroup::Texts;

constexpr const char* peer_heading = "Peer";
constexpr const char* worker_heading = "Worker";

void add_time(const OptionGroup& group, Text name, Text help, std::optional<double>& target) {
    group.value(name, "TIME", help, [name, &target](Text time) {
        target = time == "none" ? 0 : seconds(parse_time(name, time));
    });
}

} // namespace

void add_place_options(CLI::App& command, PeerOptions& options) {
    const OptionGroup group{command, peer_heading};
    group.value("--group", "NAME", "The work group to join or found [the nearest]",
                [&options](Text name) {
                    check_group_name(name);
                    options.group = name == "none" ? "" : name;
                });
    group.value("--site", "A/B", "Where it is, from the largest region down",
                [&options](Text site) { options.site = site == "none" ? "" : parse_site(site); });
}

void add_offer_options(CLI::App& command, PeerOptions& options) {
    const OptionGroup group{command, worker_heading};
    group.number("--cpus", "[those that it may use]", options.cpus, 1, limits::cpus_per_worker);
    group.value("--memory", "SIZE", "Such as 64G [what it may use]",
                [&options](Text size) { options.memory = parse_size("--memory", size); });
    group.value("--gpus", "LIST", "As in nvidia-smi: 0,1 [those that it may use]",
                [&options](Text list) {
                    std::ignore = parse_gpu_list(list);
                    options.gpus = list;
                });
    group.value("--cache-size", "SIZE", "Inputs to keep [a quarter of the free space]",
                [&options](Text size) { options.cache_size = parse_size("--cache-size", size); });
    group.repeated("--label", "K=V", "For a job's --where",
                   [&options](Texts given) { options.labels = parse_labels(given); });
    group.repeated("--resource", "NAME=N", "Something that tasks take turns at",
                   [&options](Texts given) { options.resources = parse_resources(given); });
}

void add_peer_options(CLI::App& command, PeerCommand& peer, bool works) {
    PeerOptions& options = peer.options;
    const OptionGroup group{command, peer_heading};
    group.text("--dir", "DIR", "Its state folder [a free one in $PEERGRID_HOME]", peer.dir);
    const auto address = [](std::optional<std::string>& target) {
        return [&target](Text given) {
            std::ignore = HostPort::parse(given);
            target = given;
        };
    };
    group.value("--listen", "HOST[:PORT]", "[loopback, or the address that reached the grid]",
                address(options.listen));
    group.value("--advertise", "HOST[:PORT]", "What others should dial, if that is another",
                address(options.advertise));
    add_place_options(command, options);
    group.number("--redundancy", "Schedulers, monitors and caches to keep [2]", options.redundancy,
                 1, limits::redundancy);
    if (!works) return;

    // For pools, and so not in the help.
    command.add_flag_callback("--no-store-ticket", [&peer] { peer.stores_ticket = false; })
        ->group("");
    add_offer_options(command, options);
    add_time({command, worker_heading}, "--lifetime", "Stop after this long, such as 8h",
             options.lifetime);
    add_time({command, worker_heading}, "--idle", "Stop after this long without a task",
             options.idle);
    command
        .add_flag_callback(
            "--no-promote", [&options] { options.promote = false; },
            "Stay a worker, and open no port")
        ->group(worker_heading);
    command
        .add_flag_callback(
            "--promote", [&options] { options.promote = true; }, "Undo an earlier --no-promote")
        ->group(worker_heading);
}

std::vector<std::string> peer_words(const CLI::App& command) {
    std::vector<std::string> words;
    for (const CLI::Option* option : command.get_options()) {
        if (option->get_group() != peer_heading && option->get_group() != worker_heading) continue;
        for (const std::string& value : option->results()) {
            words.push_back(option->get_name());
            if (option->get_items_expected_max() > 0) words.push_back(value);
        }
    }
    return words;
}

} // namespace peergrid::cli
