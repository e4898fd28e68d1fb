#include "client/library_file.hpp"

#include <algorithm>
#include <cstring>

#include <elf.h>
#include <fcntl.h>
#include <peergrid/abi.hpp>

#include "core/fail.hpp"
#include "core/hash.hpp"
#include "core/limits.hpp"

namespace peergrid {
namespace {

// As `uname -m` says it.
std::string platform_of(std::uint16_t machine) {
    switch (machine) {
    case EM_X86_64: return "x86_64";
    case EM_AARCH64: return "aarch64";
    case EM_PPC64: return "ppc64le";
    case EM_RISCV: return "riscv64";
    default: return fmt::format("ELF machine {}", machine);
    }
}

template <class Record>
Record read_record(int file, std::size_t offset) {
    Record record{};
    const std::string bytes = read_at(file, offset, sizeof record);
    if (bytes.size() == sizeof record) std::memcpy(&record, bytes.data(), sizeof record);
    return record;
}

} // namespace

LibraryFile::LibraryFile(std::string path) : path_(std::move(path)) {
    const Fd file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat info{};
    if (!file || fstat(file.get(), &info) != 0)
        bad_input("cannot read {}: {}", path_, errno_text());
    if (!S_ISREG(info.st_mode)) bad_input("{} is not a file", path_);
    identity_ = Identity::of(info);
    was_settled_ = identity_.is_settled();
    if (!has_reliable_times(file.get()))
        content_hash_ = sha256(read_at(file.get(), 0, identity_.size));
    read_sections(file.get());
}

bool LibraryFile::is_current() const {
    struct stat now{};
    return was_settled_ && stat(path_.c_str(), &now) == 0 && Identity::of(now) == identity_ &&
           (content_hash_.empty() || sha256(read_file(path_, identity_.size)) == content_hash_);
}

void LibraryFile::read_sections(int file) {
    const auto header = read_record<Elf64_Ehdr>(file, 0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN)
        bad_input("{} is not a function library: it is no 64-bit shared object. Build one with "
                  "peergrid_add_tasks()",
                  path_);

    platform_ = platform_of(header.e_machine);
    const std::size_t size = identity_.size;
    const auto section = [&](std::size_t index) {
        return read_record<Elf64_Shdr>(file,
                                       std::min(header.e_shoff, size) + index * sizeof(Elf64_Shdr));
    };
    const auto contents = [&](const Elf64_Shdr& entry) {
        return read_at(file, std::min(entry.sh_offset, size),
                       std::min(entry.sh_size, limits::spec_bytes));
    };
    const std::string names = contents(section(header.e_shstrndx));
    if (names.empty()) bad_input("{} is not a function library: it is cut short", path_);
    for (std::size_t index = 0; index < header.e_shnum; ++index)
        if (const Elf64_Shdr entry = section(index);
            entry.sh_name < names.size() &&
            std::strcmp(&names[entry.sh_name], PEERGRID_ABI_SECTION) == 0)
            function_list_ = contents(entry);
    if (function_list_.empty())
        bad_input("{} is not a function library: it marks no function with PEERGRID_TASK", path_);
}

void LibraryFile::require_function(const std::string& name) const {
    std::string known;
    for (std::size_t at = 0; at < function_list_.size(); ++at) {
        const std::string_view entry = &function_list_[at];
        at += entry.size();
        if (entry.empty()) continue; // padding
        const std::string_view version = entry.substr(0, entry.find(':'));
        if (version != PEERGRID_ABI_VERSION)
            bad_input("{} was built for version {} of the task ABI, and this program has version "
                      "{}; rebuild it",
                      path_, version, PEERGRID_ABI_VERSION);
        const std::string_view function = entry.substr(entry.find(':') + 1);
        if (function == name) return;
        known += fmt::format("{}{}", known.empty() ? "" : ", ", function);
    }
    bad_input("{} has no function '{}'; it has {}", path_, name, known);
}

} // namespace peergrid
