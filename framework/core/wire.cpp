// The small values that all messages are made of, and facts.
#include "core/wire.hpp"

#include <peergrid/error.hpp>

#include "core/limits.hpp"

namespace peergrid {

// Cap'n Proto throws its own type, and the parsers of a message's fields throw Error.
std::string describe_handler_error(const std::exception& error) {
    const bool is_malformed = dynamic_cast<const MalformedMessage*>(&error) != nullptr ||
                              dynamic_cast<const kj::Exception*>(&error) != nullptr ||
                              dynamic_cast<const Error*>(&error) != nullptr;
    return std::string(is_malformed ? "a malformed message: " : "an internal error: ") +
           error.what();
}

void write(capnp::List<capnp::Data>::Builder to, std::span<const std::string> strings) {
    for (unsigned i = 0; i < strings.size(); ++i) to.set(i, as_data(strings[i]));
}

std::vector<std::string> read(capnp::List<capnp::Data>::Reader from) {
    std::vector<std::string> strings;
    for (const auto data : from) strings.push_back(read(data));
    return strings;
}

void write(wire::Range::Builder to, TaskRange range) {
    to.setBegin(range.begin);
    to.setEnd(range.end);
}

TaskRange read(wire::Range::Reader from) {
    return {from.getBegin(), std::max(from.getBegin(), from.getEnd())};
}

void write(capnp::List<wire::Range>::Builder to, const TaskSet& tasks) {
    for (unsigned i = 0; i < to.size(); ++i) write(to[i], tasks.ranges()[i]);
}

TaskSet read(capnp::List<wire::Range>::Reader from) {
    TaskSet tasks;
    for (const auto range : from) tasks.add(read(range));
    return tasks;
}

void write(capnp::List<wire::JobTasks>::Builder to, const JobTasks& jobs) {
    unsigned i = 0;
    for (const auto& [job, tasks] : jobs) {
        to[i].setJob(job);
        write(to[i++].initTasks(length(tasks.ranges())), tasks);
    }
}

JobTasks read(capnp::List<wire::JobTasks>::Reader from) {
    JobTasks jobs;
    for (const auto entry : from) jobs[read(entry.getJob())] = read(entry.getTasks());
    return jobs;
}

void write(wire::Strings::Builder to, const Strings& strings) {
    to.setEnds(kj::arrayPtr(strings.ends.data(), strings.ends.size()));
    to.setBytes(as_data(strings.bytes));
}

Strings read(wire::Strings::Reader from) {
    Strings strings{{}, read(from.getBytes())};
    strings.ends.reserve(from.getEnds().size());
    for (const std::uint32_t end : from.getEnds()) strings.ends.push_back(end);
    return strings;
}

void write(wire::Blob::Builder to, const Blob& blob) {
    to.setSize(blob.size);
    to.setBytes(as_data(blob.bytes));
    write(to.initChunks(length(blob.chunks)), blob.chunks);
    to.setIsIndexed(blob.is_indexed);
}

Blob read(wire::Blob::Reader from) {
    Blob blob{from.getSize(), read(from.getBytes()), read(from.getChunks()), from.getIsIndexed()};
    for (const ChunkHash& hash : blob.chunks)
        if (hash.size() != hash_bytes) throw MalformedMessage("a malformed hash");
    return blob;
}

void write(wire::Blobs::Builder to, const std::vector<Blob>& blobs) {
    write_each(to.initBlobs(length(blobs)), blobs);
}

std::vector<Blob> read(wire::Blobs::Reader from) {
    std::vector<Blob> blobs;
    for (const auto blob : from.getBlobs()) blobs.push_back(read(blob));
    return blobs;
}

void write(wire::Entry::Builder to, const Entry& entry) {
    to.setKind(static_cast<wire::Entry::Kind>(entry.kind));
    to.setMode(entry.mode);
    to.setSize(entry.size);
    to.setPath(as_data(entry.path));
    to.setHasModificationTime(entry.modification_nanos.has_value());
    to.setModificationNanos(entry.modification_nanos.value_or(0));
    to.setIsSparse(entry.is_sparse);
    if (!entry.holes.empty()) write(to.initHoles(length(entry.holes.ranges())), entry.holes);
    if (!entry.extended_attributes.empty())
        write(to.initExtendedAttributes(length(entry.extended_attributes)),
              entry.extended_attributes);
}

Entry read(wire::Entry::Reader from) {
    return {read_enum(from.getKind(), Entry::Kind::fifo),
            from.getMode(),
            from.getSize(),
            read(from.getPath()),
            from.getHasModificationTime() ? std::optional(from.getModificationNanos())
                                          : std::nullopt,
            from.getIsSparse(),
            read(from.getHoles()),
            read(from.getExtendedAttributes())};
}

void write(wire::Resources::Builder to, const Resources& resources) {
    to.setCpus(resources.cpus);
    to.setMemory(resources.memory);
    to.setGpus(resources.gpus);
    to.setMaxTasks(resources.max_tasks);
    auto named = to.initNamed(length(resources.named));
    unsigned i = 0;
    for (const auto& [name, amount] : resources.named) {
        named[i].setName(name);
        named[i++].setAmount(amount);
    }
}

Resources read(wire::Resources::Reader from) {
    Resources resources{std::clamp(from.getCpus(), 1U, limits::cpus_per_worker), from.getMemory(),
                        std::min(from.getGpus(), limits::gpus_per_worker)};
    resources.max_tasks = from.getMaxTasks();
    for (const auto named : from.getNamed())
        resources.named[read(named.getName())] = named.getAmount();
    return resources;
}

void write(capnp::List<wire::Cause>::Builder to, std::span<const Cause> causes) {
    for (unsigned i = 0; i < causes.size(); ++i) {
        to[i].setError(as_data(causes[i].error));
        to[i].setLastWords(as_data(causes[i].last_words));
        write(to[i].initTasks(length(causes[i].tasks.ranges())), causes[i].tasks);
    }
}

std::vector<Cause> read(capnp::List<wire::Cause>::Reader from) {
    std::vector<Cause> causes;
    for (const auto cause : from)
        causes.push_back(
            {read(cause.getError()), read(cause.getLastWords()), read(cause.getTasks())});
    return causes;
}

void write(wire::FactHead::Builder to, const Fact& fact) {
    to.setKind(static_cast<wire::FactHead::Kind>(fact.kind));
    to.setJob(fact.job);
    to.setEpoch(fact.epoch);
    to.setStamp(fact.stamp);
    to.setGeneration(fact.generation);
    to.setSource(fact.source);
    to.setPeer(raw(fact.peer));
    to.setBoot(fact.boot);
    write(to.initTasks(length(fact.tasks.ranges())), fact.tasks);
    write(to.initFailed(length(fact.failed.ranges())), fact.failed);
    to.setError(as_data(fact.error));
    write(to.initCauses(length(fact.causes)), fact.causes);
    to.setAttempt(fact.attempt);
    to.setByCompleteLead(fact.by_complete_lead);
    to.setBusyMicros(fact.busy.count());
    to.setWrittenAtMicros(fact.written_at.count());
}

Fact read(wire::FactHead::Reader from) {
    return {.kind = read_enum(from.getKind(), Fact::Kind::cancelled_output),
            .job = read(from.getJob()),
            .generation = from.getGeneration(),
            .source = from.getSource(),
            .peer = PeerId{from.getPeer()},
            .boot = from.getBoot(),
            .tasks = read(from.getTasks()),
            .failed = read(from.getFailed()),
            .error = read(from.getError()),
            .causes = read(from.getCauses()),
            .attempt = from.getAttempt(),
            .by_complete_lead = from.getByCompleteLead(),
            .busy = Duration(from.getBusyMicros()),
            .epoch = from.getEpoch(),
            .stamp = from.getStamp(),
            .written_at = Duration(from.getWrittenAtMicros())};
}

void write(capnp::List<wire::Mark>::Builder to, const Marks& marks) {
    unsigned i = 0;
    for (const auto& [stream, number] : marks) {
        to[i].setStream(raw(stream));
        to[i++].setNumber(number);
    }
}

Marks read(capnp::List<wire::Mark>::Reader from) {
    Marks marks;
    for (const auto mark : from) marks.raise(StreamId{mark.getStream()}, mark.getNumber());
    return marks;
}

} // namespace peergrid
