#include "exec/task_context.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "exec/executor.hpp"
#include "rows/placeholder.hpp"

namespace peergrid {
namespace {

template <std::size_t Size>
void assign(std::array<char, Size>& variable, const char* name, const auto& value) {
    *fmt::format_to_n(variable.data(), Size - 1, "{}={}", name, value).out = '\0';
}

void set_soft_limit(int resource, std::uint64_t value) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min<rlim_t>(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

// The runner itself must still work under them.
void apply_process_attributes(const ProcessAttributes& attributes) {
    constexpr std::uint64_t min_descriptor_count = 64;
    umask(attributes.umask & (S_IRWXG | S_IRWXO));
    if (attributes.niceness > getpriority(PRIO_PROCESS, 0))
        setpriority(PRIO_PROCESS, 0, attributes.niceness);
    set_soft_limit(RLIMIT_STACK, std::max(attributes.max_stack_bytes, limits::MiB));
    set_soft_limit(RLIMIT_CORE, attributes.max_core_bytes);
    set_soft_limit(RLIMIT_NOFILE, std::max(attributes.max_descriptor_count, min_descriptor_count));
}

std::string enter_task_cwd(const JobSpec& spec, const Row& row) {
    const std::string name = Template(spec.task_cwd).expand(row.cells(), row.get_task_number());
    if (name.empty() || name.contains('\0'))
        return fmt::format("--cwd '{}' names no directory for its row", spec.task_cwd);
    const fs::path directory = fs::path(spec.cwd) / name;
    if (chdir(directory.c_str()) != 0)
        return fmt::format("cannot enter the folder {}: {}", directory.native(), errno_text());
    setenv("PWD", directory.c_str(), 1);
    return {};
}

} // namespace

// The path of a Unix socket has at most 107 bytes, and programs put theirs deep in $TMPDIR. The
// files stay on the scratch disk, which /tmp may not be.
fs::path TaskContext::prepare_short_tmpdir() const {
    constexpr std::size_t max_path_bytes = 32;
    if (tmp_.path.native().size() <= max_path_bytes) return tmp_.path;
    std::error_code error;
    if (fs::read_symlink(setup_.short_link, error) != setup_.folder)
        fs::create_symlink(setup_.folder, setup_.short_link, error);
    return error ? tmp_.path : setup_.short_link / tmp_.path.filename();
}

void TaskContext::enter(const JobSpec& spec, const Batch& batch) {
    // All jobs of one runner have the same.
    if (!std::exchange(has_entered_, true) && spec.process_attributes)
        apply_process_attributes(*spec.process_attributes);
    if (spec.cwd.empty()) {
        workspace.check_before_batch();
    } else if (spec.task_cwd.empty()) {
        cwd_ = Fd(open(spec.cwd.c_str(), O_PATH | O_CLOEXEC));
        if (!cwd_ || fchdir(cwd_.get()) != 0)
            throw Refused(fmt::format("cannot enter the folder {}: {}", spec.cwd, errno_text()));
    }
    assign(job_, "PEERGRID_JOB", batch.job);
    assign(attempt_, "PEERGRID_ATTEMPT", batch.attempt);
    assign(task_, "PEERGRID_TASK", 0);
    for (Variable* variable : {&job_, &attempt_, &task_}) putenv(variable->data());
    // Again now and then, since a cleaner of /tmp may remove the link.
    if (const auto now = std::chrono::steady_clock::now();
        !has_own_tmpdir_ && now >= tmpdir_check_at_) {
        setenv("TMPDIR", prepare_short_tmpdir().c_str(), 1);
        tmpdir_check_at_ = now + limits::tick;
    }
    setenv("PWD", spec.cwd.empty() ? workspace.path().c_str() : spec.cwd.c_str(), 1);
}

std::string TaskContext::begin_task(const JobSpec& spec, const Batch& batch, std::size_t position,
                                    const Row& row) {
    assign(task_, "PEERGRID_TASK", batch.tasks.begin + position);
    if (!tmp_.is_untouched()) tmp_.clear();
    if (!spec.task_cwd.empty()) return enter_task_cwd(spec, row);
    const int folder =
        spec.cwd.empty()
            ? workspace.prepare(spec, spec.has_task_inputs ? batch.inputs.at(position) : "")
            : cwd_.get();
    checked(fchdir(folder), "entering the task's folder"); // the function before may have moved
    return {};
}

} // namespace peergrid
