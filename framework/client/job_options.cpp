#include "client/job_options.hpp"

#include <algorithm>

#include <peergrid/job.hpp>
#include <sys/resource.h>

#include "client/survey.hpp"
#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/units.hpp"
#include "core/where.hpp"
#include "rows/placeholder.hpp"

namespace peergrid {
namespace {

std::vector<std::string> resolve_env(const std::vector<std::string>& given) {
    std::vector<std::string> entries;
    for (const std::string& entry : given) {
        if (entry.empty() || entry.starts_with('=') || entry.contains('\0'))
            bad_input("--env '{}' names no variable: expected NAME or NAME=VALUE", entry);
        for (const char* variable : {"CUDA", "ROCR", "HIP"})
            if (entry.substr(0, entry.find('=')) == fmt::format("{}_VISIBLE_DEVICES", variable))
                bad_input("--env {}: each task is shown its own GPUs; ask for them with --gpus N",
                          entry);
        if (entry.contains('=')) {
            entries.push_back(entry);
            continue;
        }
        const std::size_t count_before = entries.size();
        // The second is how bash exports a function.
        for (const std::string& name : {entry, "BASH_FUNC_" + entry + "%%"})
            if (const char* value = std::getenv(name.c_str()))
                entries.push_back(name + '=' + value);
        if (entries.size() == count_before)
            bad_input("--env {0}: it is not set here; export it, or write --env {0}=VALUE", entry);
    }
    return entries;
}

std::uint64_t get_soft_limit(int resource) {
    rlimit limit{};
    checked(getrlimit(resource, &limit), "getrlimit");
    return limit.rlim_cur;
}

ProcessAttributes get_process_attributes() {
    // umask() reads the mask only by changing it, which other threads would see.
    constexpr std::string_view field = "\nUmask:";
    const std::string status = read_setting("/proc/self/status");
    const std::size_t offset = status.find(field);
    return {.umask = offset == std::string::npos ? 022
                                                 : static_cast<std::uint32_t>(std::strtoul(
                                                       &status[offset + field.size()], nullptr, 8)),
            .niceness = getpriority(PRIO_PROCESS, 0),
            .max_stack_bytes = get_soft_limit(RLIMIT_STACK),
            .max_core_bytes = get_soft_limit(RLIMIT_CORE),
            .max_descriptor_count = get_soft_limit(RLIMIT_NOFILE)};
}

void require_within(std::string_view option, std::uint64_t value, std::uint64_t least,
                    std::uint64_t most) {
    if (value < least || value > most)
        bad_input("{}: {} is not from {} to {}", option, value, least, most);
}

Resources resources_for(const Needs& needs) {
    require_within("--cpus", needs.cpus, 1, limits::cpus_per_worker);
    require_within("--memory", needs.memory, 0, limits::amount);
    require_within("--gpus", needs.gpus, 0, limits::gpus_per_worker);
    require_within("the number of --resource", needs.resources.size(), 0, limits::attributes);
    for (const auto& [name, amount] : needs.resources) {
        check_attribute_name("--resource", name);
        require_within("--resource " + name, amount, 1, limits::amount);
    }
    return {needs.cpus, needs.memory, needs.gpus, needs.resources};
}

Policy policy_for(const JobOptions& options, Client& client) {
    Policy policy = options.policy;
    if (policy.timeout < Duration{} || policy.timeout > limits::longest_time)
        bad_input("--timeout is negative, or over {}", format_time(limits::longest_time));
    require_within("--retries", policy.retries, 0, limits::retries);
    require_within("the number of --after", policy.after.size() + options.files.input_jobs.size(),
                   0, limits::jobs_followed);
    if (policy.speculate && !options.cwd.empty())
        bad_input("--speculate cannot go with --cwd: two attempts would write to the same folder");
    if (policy.speculate && client.is_private())
        bad_input("--speculate needs a second worker, and a private grid has one; use `submit`");
    policy.after.append_range(options.files.input_jobs);
    for (std::string& job : policy.after) {
        const JobStatus before = find_job(client, job).status();
        if (has_ended(before.state) && before.state != State::succeeded)
            bad_input("job {0}, which this one is to follow, has not succeeded; `peergrid retry "
                      "{0}` first",
                      before.id);
        job = before.id;
    }
    return policy;
}

} // namespace

JobSpec spec_from(const JobOptions& options, Client& client) {
    if (options.name == "last" || could_be_job_id(options.name) ||
        options.name.size() > limits::name_bytes)
        bad_input("a job's name has at most {} bytes, and is neither 'last' nor like an ID",
                  limits::name_bytes);
    Where(options.needs.where).require_lasting();
    if (!options.needs.group.empty()) check_group_name(options.needs.group);
    const Files& files = options.files;
    const bool has_files =
        !files.inputs.empty() || !files.input_jobs.empty() || !files.outputs.empty();
    if (has_files && !options.cwd.empty())
        bad_input("--cwd cannot go with --input, --input-job or --output: nothing is shipped or "
                  "collected there");
    const Template cwd(options.cwd);
    JobSpec spec{.env = resolve_env(options.env),
                 .cwd = !cwd.is_constant()     ? fs::current_path().native()
                        : !options.cwd.empty() ? fs::absolute(cwd.prefix()).native()
                        : has_files            ? ""
                                               : client.options().cwd,
                 .owner = client.options().owner,
                 .submitted_at_micros = client.ambient().wall_clock().count(),
                 .name = options.name,
                 .needs = resources_for(options.needs),
                 .where = options.needs.where,
                 .policy = policy_for(options, client),
                 .outputs = files.outputs,
                 .is_pinned = !options.needs.group.empty(),
                 .logs_dependencies = true,
                 .task_cwd = cwd.is_constant() ? "" : options.cwd};
    if (client.options().sends_process_attributes)
        spec.process_attributes = get_process_attributes();
    if (!files.into.empty() && !spec.cwd.empty())
        bad_input("--into has nothing to fetch, since the tasks run in {}; {}",
                  options.cwd.empty() ? spec.cwd : options.cwd,
                  options.cwd.empty() ? "give --input or --output too" : "leave out --cwd");
    spec.input_jobs.assign(spec.policy.after.end() - std::ssize(files.input_jobs),
                           spec.policy.after.end());
    return spec;
}

} // namespace peergrid
