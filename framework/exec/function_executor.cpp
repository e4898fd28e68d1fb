#include <cstdio>

#include <dlfcn.h>
#include <peergrid/abi.hpp>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "exec/board.hpp"
#include "exec/executor.hpp"
#include "files/unpack.hpp"
#include "os/process.hpp"

namespace peergrid {
namespace {

// A library is never unloaded: its statics last as long as the runner.
const peergrid_function& load(const JobSpec& spec, const fs::path& inputs) {
    static const std::string platform = platform_name();
    std::string why = "it has no library for " + platform;
    for (const Library& library : spec.libraries) {
        if (library.platform != platform) continue;
        const fs::path directory = inputs / Input::own(library.bundle).name;
        const std::string path = get_files_directory(directory) / library.name;
        void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        void* entry = handle != nullptr ? dlsym(handle, PEERGRID_ABI_ENTRY) : nullptr;
        if (entry == nullptr) {
            std::string_view cause = dlerror();
            check_unpacked_input(directory);
            if (cause.starts_with(path + ": ")) cause.remove_prefix(path.size() + 2);
            why = fmt::format("cannot load {}: {}", library.name, cause);
            continue;
        }
        for (const auto* function = reinterpret_cast<peergrid_entry>(entry)(); function != nullptr;
             function = function->next)
            if (function->name == spec.words.front()) return *function;
        why = fmt::format("{} has no function '{}'", library.name, spec.words.front());
    }
    throw Refused(why);
}

class FunctionExecutor final : public Executor {
public:
    FunctionExecutor(const JobSpec& spec, const fs::path& inputs) : function_(load(spec, inputs)) {
        std::ignore = std::setvbuf(stdout, nullptr, _IOLBF, 0); // for `logs`, and for a crash
        sample();
    }

    void run(const Row& row, TaskResult& result) override {
        argument_.clear();
        try {
            row.append_cbor(argument_);
        } catch (const std::exception& error) {
            result.error = fmt::format("its row cannot be passed: {}", error.what());
            return;
        }
        function_.call(argument_.data(), argument_.size(), &answer, &result);
        kill_descendants();
    }

    // Asking the kernel costs as much as a short call, which is therefore taken to have had the
    // cpu.
    bool finish(TaskResult& result) override {
        std::ignore = std::fflush(stdout);
        // stdout is the same file
        bool is_spooled = !drain_spool(STDERR_FILENO, result.error_output);
        if (result.output.size() > limits::inline_output_bytes)
            is_spooled = spool_value(result) || is_spooled;
        result.cpu_time = result.time;
        unsampled_ += result.time;
        if (unsampled_ >= limits::unmeasured_calls) {
            const Duration before = used_.cpu_time + unsampled_ - result.time;
            sample();
            if (result.time >= limits::unmeasured_calls)
                result.cpu_time = std::max(used_.cpu_time - before, Duration{});
        }
        result.peak_memory = used_.peak_memory;
        return is_spooled;
    }

private:
    static void answer(void* context, int ok, const char* bytes, std::size_t size) {
        auto& result = *static_cast<TaskResult*>(context);
        (ok != 0 ? result.output : result.error)
            .assign(bytes, ok != 0 ? size : std::min(size, limits::error_bytes));
        if (ok == 0 && size == 0) result.error = "it threw an exception without a message";
    }

    static bool spool_value(TaskResult& result) {
        try {
            write_all(runner_fd::output, std::exchange(result.output, {}));
            return true;
        } catch (const std::system_error& error) {
            result.error = "its output cannot be stored: " + error.code().message();
            std::ignore = ftruncate(runner_fd::output, 0);
            return false;
        }
    }

    void sample() {
        rusage own{};
        rusage children{};
        getrusage(RUSAGE_SELF, &own);
        getrusage(RUSAGE_CHILDREN, &children);
        // The children's peak cannot be reset, so it is this call's only if it has just risen.
        if (std::exchange(children_peak_, children.ru_maxrss) == children.ru_maxrss)
            children.ru_maxrss = 0;
        used_ = {};
        used_.add(own);
        used_.add(children);
        reset_peak_memory();
        unsampled_ = {};
    }

    const peergrid_function& function_;
    std::string argument_;
    Usage used_;
    Duration unsampled_{};
    long children_peak_ = 0;
};

} // namespace

std::unique_ptr<Executor> function_executor(const JobSpec& spec, const fs::path& inputs) {
    return std::make_unique<FunctionExecutor>(spec, inputs);
}

} // namespace peergrid
