// The command line, parsed. Few files include CLI11, which is slow to compile.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <peergrid/grid.hpp>

#include "core/limits.hpp"
#include "core/task_set.hpp"
#include "peer/settings.hpp"
#include "pool/batch_pool.hpp"
#include "pool/ssh.hpp"
#include "sim/study/grid_run.hpp"
#include "sim/study/report.hpp"

namespace peergrid::cli {

enum ExitCode : std::uint8_t {
    exit_done = 0,
    exit_task_failed = 1,
    exit_bad_input = 2,
    exit_unavailable = 3,
    exit_not_ended = 4,
    exit_interrupted = 130,
};

[[nodiscard]] inline TaskSet all_tasks() {
    return TaskSet({1, limits::tasks_per_job + 2});
}

struct SimArguments {
    std::string command;
    std::uint64_t seed = 1;

    std::string index = "rntree";
    std::size_t clusters = 100;
    bool is_scarce = false;
    std::uint64_t lookups = 1000;

    sim::GridPlan grid;
    sim::ReportPlan report;
    std::string into;
};

struct Arguments {
    std::string command;
    std::string ticket;
    bool json = false;

    PeerCommand peer;
    bool detach = false;
    bool drain = false;
    std::string invite_file;
    std::vector<std::string> peer_ids;
    std::string removed_group;
    PeerQuery query;
    bool tree = false;
    bool by_role = false;

    Work work;
    std::vector<Rows> rows;
    JobOptions job;
    unsigned parallel = 0;
    bool wait = false;
    bool explain = false;
    std::string site;
    std::string id;

    std::uint64_t task = 0;
    bool follow = false;

    bool flat = false; ///< With `job.files.into`.
    bool csv = false;
    bool failed = false;
    TaskSet tasks = all_tasks();

    std::optional<std::uint16_t> port;
    std::string pool; ///< "ssh", or the batch system.
    pool::SshPlan ssh;
    pool::BatchPlan batch;
    std::string service_role = "up";
    std::string service_user;
    std::vector<std::string> peer_words; ///< `peer` as it was typed, for `service`.
    std::string new_ticket;
    std::string shell;

    SimArguments sim;
};

/// Nothing if it printed the help or the version. Throws Error.
[[nodiscard]] std::optional<Arguments> parse_arguments(int argc, char** argv);

} // namespace peergrid::cli
