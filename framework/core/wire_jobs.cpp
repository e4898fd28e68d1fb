// Jobs, their batches and their results.
#include "core/wire.hpp"

#include "core/limits.hpp"

namespace peergrid {

void write(wire::JobSpec::Builder to, const JobSpec& spec) {
    to.setKind(static_cast<wire::JobSpec::Kind>(spec.kind));
    write(to.initWords(length(spec.words)), spec.words);
    auto libraries = to.initLibraries(length(spec.libraries));
    for (unsigned i = 0; i < libraries.size(); ++i) {
        libraries[i].setName(as_data(spec.libraries[i].name));
        libraries[i].setPlatform(spec.libraries[i].platform);
        write(libraries[i].initBundle(), spec.libraries[i].bundle);
    }
    to.setLibraryHolder(spec.library_holder);
    write_each(to.initInputs(length(spec.inputs)), spec.inputs);
    write(to.initInputJobs(length(spec.input_jobs)), spec.input_jobs);
    write(to.initOutputs(length(spec.outputs)), spec.outputs);
    to.setIsPinned(spec.is_pinned);
    to.setLogsDependencies(spec.logs_dependencies);
    to.setHasTaskInputs(spec.has_task_inputs);
    to.setStoredBytesPerTask(spec.stored_bytes_per_task);
    auto sources = to.initSources(length(spec.sources));
    for (unsigned i = 0; i < sources.size(); ++i) {
        sources[i].setFormat(static_cast<wire::Source::Format>(spec.sources[i].format));
        sources[i].setCount(spec.sources[i].count);
        sources[i].setFirst(spec.sources[i].first);
        sources[i].setWidth(spec.sources[i].width);
        write(sources[i].initColumns(length(spec.sources[i].columns)), spec.sources[i].columns);
    }
    write(to.initEnv(length(spec.env)), spec.env);
    to.setCwd(as_data(spec.cwd));
    if (!spec.task_cwd.empty()) to.setTaskCwd(as_data(spec.task_cwd));
    if (spec.process_attributes) {
        auto attributes = to.initProcessAttributes();
        attributes.setUmask(spec.process_attributes->umask);
        attributes.setNiceness(spec.process_attributes->niceness);
        attributes.setMaxStackBytes(spec.process_attributes->max_stack_bytes);
        attributes.setMaxCoreBytes(spec.process_attributes->max_core_bytes);
        attributes.setMaxDescriptorCount(spec.process_attributes->max_descriptor_count);
    }
    to.setName(as_data(spec.name));
    to.setOwner(as_data(spec.owner));
    to.setSubmittedAtMicros(spec.submitted_at_micros);
    write(to.initNeeds(), spec.needs);
    to.setWhere(as_data(spec.where));
    auto policy = to.initPolicy();
    policy.setTimeoutMicros(static_cast<std::uint64_t>(spec.policy.timeout.count()));
    policy.setRetries(spec.policy.retries);
    policy.setMaxFailures(spec.policy.max_failures);
    policy.setPriority(spec.policy.priority);
    write(policy.initAfter(length(spec.policy.after)), spec.policy.after);
    policy.setSpeculate(spec.policy.speculate);
}

JobSpec read(wire::JobSpec::Reader from) {
    const auto policy = from.getPolicy();
    JobSpec spec{.kind = read_enum(from.getKind(), JobSpec::Kind::bash),
                 .words = read(from.getWords()),
                 .env = read(from.getEnv()),
                 .cwd = read(from.getCwd()),
                 .owner = read(from.getOwner()),
                 .submitted_at_micros = from.getSubmittedAtMicros(),
                 .name = read(from.getName()),
                 .needs = read(from.getNeeds()),
                 .where = read(from.getWhere()),
                 .policy = {Duration(policy.getTimeoutMicros()), policy.getRetries(),
                            policy.getMaxFailures(), policy.getPriority(), read(policy.getAfter()),
                            policy.getSpeculate()},
                 .library_holder = read(from.getLibraryHolder()),
                 .input_jobs = read(from.getInputJobs()),
                 .outputs = read(from.getOutputs()),
                 .has_task_inputs = from.getHasTaskInputs(),
                 .stored_bytes_per_task = from.getStoredBytesPerTask(),
                 .is_pinned = from.getIsPinned(),
                 .logs_dependencies = from.getLogsDependencies(),
                 .task_cwd = read(from.getTaskCwd())};
    if (from.hasProcessAttributes()) {
        const auto attributes = from.getProcessAttributes();
        spec.process_attributes = {.umask = attributes.getUmask(),
                                   .niceness = attributes.getNiceness(),
                                   .max_stack_bytes = attributes.getMaxStackBytes(),
                                   .max_core_bytes = attributes.getMaxCoreBytes(),
                                   .max_descriptor_count = attributes.getMaxDescriptorCount()};
    }
    for (const auto library : from.getLibraries())
        spec.libraries.push_back(
            {read(library.getName()), read(library.getPlatform()), read(library.getBundle())});
    for (const auto input : from.getInputs()) spec.inputs.push_back(read(input));
    if (spec.words.empty() || from.getSources().size() > limits::sources_per_job)
        throw MalformedMessage("a job with nothing to run, or with too many sources");
    for (const auto source : from.getSources())
        spec.sources.push_back({read_enum(source.getFormat(), Source::Format::cells),
                                source.getCount(), source.getFirst(), source.getWidth(),
                                read(source.getColumns())});
    return spec;
}

void write(wire::LogCursor::Builder to, const LogCursor& cursor) {
    to.setTask(cursor.task);
    to.setPeer(raw(cursor.peer));
    to.setAttempt(cursor.attempt);
    to.setOutput(cursor.output);
    to.setErrorOutput(cursor.error_output);
}

LogCursor read(wire::LogCursor::Reader from) {
    return {from.getTask(), PeerId{from.getPeer()}, from.getAttempt(), from.getOutput(),
            from.getErrorOutput()};
}

void write(wire::Batch::Builder to, const Batch& batch) {
    to.setJob(batch.job);
    to.setSpec(as_data(batch.packed_spec));
    to.setGeneration(batch.generation);
    to.setAttempt(batch.attempt);
    write(to.initTasks(), batch.tasks);
    write(to.initRows(), batch.rows);
    write(to.initInputs(), batch.inputs);
}

Batch read(wire::Batch::Reader from) {
    return {read(from.getJob()),   read(from.getSpec()), from.getGeneration(),  from.getAttempt(),
            read(from.getTasks()), read(from.getRows()), read(from.getInputs())};
}

void write(wire::ResultRun::Builder to, std::span<const TaskResult> results) {
    if (!results.empty()) to.setFirst(results.front().task);
    auto list = to.initResults(length(results));
    for (unsigned i = 0; i < results.size(); ++i) {
        const TaskResult& result = results[i];
        auto entry = list[i];
        entry.setState(static_cast<wire::Result::State>(result.state));
        entry.setExit(static_cast<std::int16_t>(result.exit.value_or(-1)));
        entry.setAttempts(result.attempts);
        entry.setMicros(static_cast<std::uint64_t>(result.time.count()));
        entry.setCpuMicros(static_cast<std::uint64_t>(result.cpu_time.count()));
        entry.setPeakMemory(result.peak_memory);
        entry.setPeer(result.peer);
        if (!result.output.empty()) entry.setOutput(as_data(result.output));
        if (!result.error_output.empty()) entry.setErrorOutput(as_data(result.error_output));
        if (!result.error.empty()) entry.setError(as_data(result.error));
        if (!result.attachments.empty()) entry.setAttachments(as_data(result.attachments));
    }
}

std::vector<TaskResult> read(wire::ResultRun::Reader from) {
    std::vector<TaskResult> results;
    results.reserve(std::min<std::size_t>(from.getResults().size(), limits::page_tasks));
    std::uint64_t task = from.getFirst();
    for (const auto entry : from.getResults()) {
        TaskResult& result = results.emplace_back();
        result.task = task++;
        result.state = read_enum(entry.getState(), State::running);
        result.attempts = entry.getAttempts();
        result.peer = entry.getPeer();
        result.time = Duration(entry.getMicros());
        result.cpu_time = Duration(entry.getCpuMicros());
        result.peak_memory = entry.getPeakMemory();
        if (entry.getExit() >= 0) result.exit = entry.getExit();
        if (entry.hasOutput()) result.output = view(entry.getOutput());
        if (entry.hasErrorOutput()) result.error_output = view(entry.getErrorOutput());
        if (entry.hasError()) result.error = view(entry.getError());
        if (entry.hasAttachments()) result.attachments = view(entry.getAttachments());
    }
    return results;
}

} // namespace peergrid
