// Messages, and the values inside them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <peergrid/status.hpp>
#include <schema/message.capnp.h>

#include "core/fact.hpp"
#include "core/job.hpp"
#include "core/member.hpp"

namespace peergrid {

/// A message or a stored value violates the protocol.
struct MalformedMessage : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// For an exception from a message handler: whether the sender or this program is at fault, and
/// why.
[[nodiscard]] std::string describe_handler_error(const std::exception& error);

/// A message being written.
class Outgoing {
public:
    Outgoing() : builder_(first_segment_words), root_(builder_.initRoot<wire::Message>()) {}

    wire::Message::Builder* operator->() { return &root_; }
    [[nodiscard]] std::string frame();

private:
    static constexpr unsigned first_segment_words = 96;
    capnp::MallocMessageBuilder builder_;
    wire::Message::Builder root_;
};

/// A view of a frame. Reading a malformed one throws a std::exception, at any field.
class Incoming {
public:
    explicit Incoming(std::string_view frame);
    [[nodiscard]] wire::Message::Reader root() { return reader_.getRoot<wire::Message>(); }

private:
    capnp::FlatArrayMessageReader reader_;
};

[[nodiscard]] inline capnp::Data::Reader as_data(std::string_view bytes) {
    return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}
[[nodiscard]] inline std::string_view view(capnp::Data::Reader data) {
    return {reinterpret_cast<const char*>(data.begin()), data.size()};
}
/// The size of a list to initialize.
template <class Container>
[[nodiscard]] unsigned length(const Container& container) {
    return static_cast<unsigned>(container.size());
}

[[nodiscard]] inline std::string read(capnp::Data::Reader data) {
    return std::string(view(data));
}
[[nodiscard]] inline std::string read(capnp::Text::Reader text) {
    return {text.begin(), text.size()};
}

void write(capnp::List<capnp::Data>::Builder to, std::span<const std::string> strings);
void write(wire::Range::Builder to, TaskRange range);
void write(capnp::List<wire::Range>::Builder to, const TaskSet& tasks);
void write(wire::Strings::Builder to, const Strings& strings);
void write(wire::Blob::Builder to, const Blob& blob);
void write(wire::Blobs::Builder to, const std::vector<Blob>& blobs);
void write(wire::Entry::Builder to, const Entry& entry);
void write(wire::Resources::Builder to, const Resources& resources);
void write(capnp::List<wire::Cause>::Builder to, std::span<const Cause> causes);
void write(wire::JobSpec::Builder to, const JobSpec& spec);
void write(wire::LogCursor::Builder to, const LogCursor& cursor);
void write(wire::Batch::Builder to, const Batch& batch);
void write(wire::ResultRun::Builder to, std::span<const TaskResult> results);
void write(wire::FactHead::Builder to, const Fact& fact);
void write(capnp::List<wire::Mark>::Builder to, const Marks& marks);
void write(wire::Member::Builder to, const Member& member);
void write(capnp::List<wire::Sighting>::Builder to, std::span<const Sighting> sightings);
void write(wire::GroupRef::Builder to, const GroupRef& group);
void write(wire::PeerMemory::Builder to, const PeerMemory& memory);

[[nodiscard]] std::vector<std::string> read(capnp::List<capnp::Data>::Reader from);
[[nodiscard]] TaskRange read(wire::Range::Reader from);
[[nodiscard]] TaskSet read(capnp::List<wire::Range>::Reader from);
[[nodiscard]] Strings read(wire::Strings::Reader from);
[[nodiscard]] Blob read(wire::Blob::Reader from);
[[nodiscard]] std::vector<Blob> read(wire::Blobs::Reader from);
[[nodiscard]] Entry read(wire::Entry::Reader from);
[[nodiscard]] Resources read(wire::Resources::Reader from);
[[nodiscard]] std::vector<Cause> read(capnp::List<wire::Cause>::Reader from);
[[nodiscard]] JobSpec read(wire::JobSpec::Reader from);
[[nodiscard]] LogCursor read(wire::LogCursor::Reader from);
[[nodiscard]] Batch read(wire::Batch::Reader from);
[[nodiscard]] std::vector<TaskResult> read(wire::ResultRun::Reader from);
[[nodiscard]] Fact read(wire::FactHead::Reader from);
[[nodiscard]] Marks read(capnp::List<wire::Mark>::Reader from);
[[nodiscard]] Member read(wire::Member::Reader from);
[[nodiscard]] std::vector<Sighting> read(capnp::List<wire::Sighting>::Reader from);
[[nodiscard]] GroupRef read(wire::GroupRef::Reader from);
[[nodiscard]] PeerMemory read(wire::PeerMemory::Reader from);

/// Our enums have the schema's values. `last` keeps out those of a later schema.
template <class Enum, class Wire>
[[nodiscard]] Enum read_enum(Wire value, Enum last) {
    if (static_cast<unsigned>(value) > static_cast<unsigned>(last))
        throw MalformedMessage("a value that this version does not know");
    return static_cast<Enum>(value);
}

/// An array of numbers, as a list and back.
template <class Array>
[[nodiscard]] auto as_list(const Array& array) {
    return kj::arrayPtr(array.data(), array.size());
}

template <class Array, class List>
[[nodiscard]] Array read_array(List list) {
    Array array{};
    if (list.size() > array.size()) throw MalformedMessage("a list that is too long");
    for (unsigned i = 0; i < list.size(); ++i) array[i] = list[i];
    return array;
}

/// Nothing if the field was left out.
[[nodiscard]] inline std::optional<GroupRef> read_if_set(wire::GroupRef::Reader from) {
    return from.hasName() ? std::optional(read(from)) : std::nullopt;
}

template <class List, class Values>
void write_each(List to, const Values& values) {
    for (unsigned i = 0; const auto& value : values) write(to[i++], value);
}

[[nodiscard]] inline std::vector<GroupRef> read_each(capnp::List<wire::GroupRef>::Reader from) {
    std::vector<GroupRef> groups;
    groups.reserve(from.size());
    for (const auto group : from) groups.push_back(read(group));
    return groups;
}

/// Some tasks of each of several jobs.
using JobTasks = std::map<JobId, TaskSet>;
void write(capnp::List<wire::JobTasks>::Builder to, const JobTasks& jobs);
[[nodiscard]] JobTasks read(capnp::List<wire::JobTasks>::Reader from);

} // namespace peergrid
