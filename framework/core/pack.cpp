// Messages and values as bytes.
#include "core/pack.hpp"

#include <capnp/serialize-packed.h>

#include "core/limits.hpp"
#include "core/wire.hpp"

namespace peergrid {
namespace {

class StringOutput : public kj::OutputStream {
public:
    void write(const void* buffer, std::size_t size) override {
        bytes.append(static_cast<const char*>(buffer), size);
    }
    using kj::OutputStream::write;
    std::string bytes;
};

capnp::ReaderOptions reader_options() {
    // Fields are read more than once, and each reading counts.
    return {.traversalLimitInWords = 8 * limits::frame_bytes / sizeof(capnp::word)};
}

template <class Wire, class Value>
std::string pack_as(const Value& value) {
    capnp::MallocMessageBuilder builder(64);
    write(builder.initRoot<Wire>(), value);
    StringOutput output;
    capnp::writePackedMessage(output, builder);
    return std::move(output.bytes);
}

template <class Wire>
auto unpack_as(std::string_view bytes) {
    kj::ArrayInputStream input(as_data(bytes));
    capnp::PackedMessageReader reader(input, reader_options());
    return read(reader.getRoot<Wire>());
}

} // namespace

std::string Outgoing::frame() {
    StringOutput output;
    output.bytes.reserve(capnp::computeSerializedSizeInWords(builder_) * sizeof(capnp::word));
    capnp::writeMessage(output, builder_);
    return std::move(output.bytes);
}

Incoming::Incoming(std::string_view frame)
    : reader_(
          {reinterpret_cast<const capnp::word*>(frame.data()), frame.size() / sizeof(capnp::word)},
          reader_options()) {}

// clang-format off
std::string pack(const JobSpec& spec) { return pack_as<wire::JobSpec>(spec); }
std::string pack(const Strings& strings) { return pack_as<wire::Strings>(strings); }
std::string pack(const Batch& batch) { return pack_as<wire::Batch>(batch); }
std::string pack(const PeerMemory& memory) { return pack_as<wire::PeerMemory>(memory); }
std::string pack(std::span<const TaskResult> results) { return pack_as<wire::ResultRun>(results); }
std::string pack(const std::vector<Blob>& blobs) { return pack_as<wire::Blobs>(blobs); }
std::string pack(const Entry& entry) { return pack_as<wire::Entry>(entry); }
std::string pack_head(const Fact& fact) { return pack_as<wire::FactHead>(fact); }

JobSpec unpack_spec(std::string_view bytes) { return unpack_as<wire::JobSpec>(bytes); }
Strings unpack_strings(std::string_view bytes) { return unpack_as<wire::Strings>(bytes); }
Batch unpack_batch(std::string_view bytes) { return unpack_as<wire::Batch>(bytes); }
PeerMemory unpack_memory(std::string_view bytes) { return unpack_as<wire::PeerMemory>(bytes); }
std::vector<Blob> unpack_blobs(std::string_view bytes) { return unpack_as<wire::Blobs>(bytes); }
Entry unpack_entry(std::string_view bytes) { return unpack_as<wire::Entry>(bytes); }
Fact unpack_head(std::string_view bytes) { return unpack_as<wire::FactHead>(bytes); }
// clang-format on

std::vector<TaskResult> unpack_results(std::string_view bytes) {
    return unpack_as<wire::ResultRun>(bytes);
}

std::size_t unpacked_size(std::string_view bytes) {
    return capnp::computeUnpackedSizeInWords(as_data(bytes)) * sizeof(capnp::word);
}

} // namespace peergrid
