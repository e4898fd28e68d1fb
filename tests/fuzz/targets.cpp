#include "fuzz/targets.hpp"

#include <elf.h>
#include <peergrid/abi.hpp>
#include <peergrid/error.hpp>

#include "client/library_file.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "core/where.hpp"
#include "files/bundle_reader.hpp"
#include "home/ticket.hpp"
#include "index/summary.hpp"
#include "net/discovery.hpp"
#include "net/framing.hpp"
#include "rows/command.hpp"
#include "rows/json_text.hpp"
#include "rows/row_source.hpp"

namespace peergrid::fuzz {
namespace {

using Seeds = std::vector<std::string>;
using namespace std::string_literals;

void or_refused(const std::function<void()>& use) try { use(); } catch (const Error& refusal) {
    require(*refusal.what() != '\0', "a refusal names its cause");
}

// Nothing at the end stands for a refusal.
std::vector<std::optional<std::string>> frames_in(std::string_view bytes, std::size_t at_a_time) {
    std::vector<std::optional<std::string>> frames;
    try {
        for (FrameReader reader; !bytes.empty();) {
            const std::span<char> room = reader.room();
            const std::size_t count = bytes.copy(room.data(), std::min(room.size(), at_a_time));
            require(count > 0, "there is always room");
            bytes.remove_prefix(count);
            reader.fill(count);
            while (const auto frame = reader.next()) {
                require(reinterpret_cast<std::uintptr_t>(frame->data()) % 8 == 0,
                        "frames are aligned");
                frames.emplace_back(*frame);
            }
        }
    } catch (const std::length_error&) {
        frames.emplace_back();
    }
    return frames;
}

const Target frames{[](std::string_view bytes) {
                        require(frames_in(bytes, bytes.size()) ==
                                    frames_in(bytes, 1 + bytes.size() % 13),
                                "how bytes arrive does not matter");
                    },
                    [] {
                        FrameWriter writer;
                        writer.add(std::string(16, 'a'));
                        writer.add_bulk(std::string(24, 'b'));
                        std::string bytes;
                        writer.take(bytes);
                        return Seeds{bytes, "\x08\0\0\0\0\0\0\x40piece..."s + bytes};
                    }};

const std::string nonce(DiscoveryCodec::nonce_bytes, 'n');

const Target discovery{
    [](std::string_view bytes) {
        static const DiscoveryCodec codec("key");
        if (codec.answer(bytes, 1))
            require(bytes == codec.query(std::string(bytes.substr(0, nonce.size()))),
                    "only true queries are answered");
        require(codec.port(bytes, nonce).value_or(7418) == 7418, "a port cannot be forged");
    },
    [] {
        const DiscoveryCodec codec("key");
        return Seeds{codec.query(nonce), *codec.answer(codec.query(nonce), 7418)};
    }};

const Target tickets{[](std::string_view bytes) {
                         std::optional<Ticket> ticket;
                         or_refused([&] { ticket = Ticket::parse(bytes, "it"); });
                         if (!ticket) return;
                         require(Ticket::parse(ticket->text(), "it").text() == ticket->text(),
                                 "a ticket reads back");
                         require(ticket->with_new_key().supersedes(*ticket), "a new key wins");
                     },
                     [] {
                         Ticket ticket = Ticket::draw().with_new_key();
                         ticket.addresses = {"127.0.0.1:7418", "[::1]:1", "name:2"};
                         return Seeds{ticket.text()};
                     }};

// A script, a NUL, and a row as JSON.
const Target placeholders{
    [](std::string_view bytes) {
        const std::vector<std::string> parts = split(bytes, '\0');
        for (const auto kind : {JobSpec::Kind::program, JobSpec::Kind::shell, JobSpec::Kind::bash})
            or_refused([&] {
                const Command command({.kind = kind, .words = {parts.front()}});
                std::vector<Cell> cells = json_cells(parts.back());
                command.check(cells);
                const std::vector<std::string> argv = command.argv(cells, {7, 10});
                const std::size_t script_index = kind == JobSpec::Kind::bash ? 4 : 2;
                for (Cell& cell : cells) cell.text = "1";
                require(kind == JobSpec::Kind::program ||
                            command.argv(cells, {7, 10}).at(script_index) == argv.at(script_index),
                        "no value enters a script");
            });
    },
    [] {
        return Seeds{
            "echo {} '{.}' \"{/}\" {//} {/.} {#} {{x}} ${y}\0\"a/b.c\""s,
            "cat <<E $(echo {a b}) `x {n}` $(({n} + 1)) # {n}\n{n}\nE\ncase {n} in a) ;; esac\0{\"A_b\":[1,{}],\"n\":-07}"s,
            "$(({n})) <<-'E'\n\tE\n\\{n}\0{\"n\":1.50}"s};
    }};

const Target expressions{
    [](std::string_view bytes) {
        const std::string text(bytes);
        or_refused([&] {
            const Member worker{.host = "node1",
                                .group = "main",
                                .roles = RoleSet::of({Role::worker}),
                                .offer = {8, 64U << 20, 1, {{"licence", 2}}},
                                .labels = {{"gpu", "a100"}, {"v", "1.10"}},
                                .site = "eu/paris"};
            const Where where(text);
            std::ignore = where.hint();
            if (!where.matches(worker)) std::ignore = where.why_none({&worker});
            where.require_lasting();
            Skyline skyline;
            skyline.add(Profile::of(worker));
            require(!where.matches(worker) ||
                        Sieve({.where = text}).passes(skyline, places_of(worker)),
                    "the index hides no match");
        });
        or_refused([&] {
            require(parse_size("it", text) <= limits::amount, "a size is within its limit");
        });
        or_refused([&] {
            require(parse_time("it", text) <= limits::longest_time, "a time is within its limit");
        });
        or_refused([&] { std::ignore = RowSource::open(rows::Range::parse(text), true, {}); });
        or_refused([&] { std::ignore = RowSource::open(rows::parse_sweep(text), true, {}); });
        or_refused([&] { std::ignore = site_prefixes(parse_site(text)); });
    },
    [] {
        return Seeds{"gpu=a100|h100, memory>=64M, licence, v!=1.1, site=eu, host=node1 && cpus<9",
                     "1.5GiB",
                     "1h30m",
                     "-007..12",
                     "lr=0.1,0.2",
                     "n=1..5",
                     "/eu/paris/"};
    }};

void read_rows(const Rows& rows) {
    const auto source = RowSource::open(rows, true, [] {});
    while (const auto stored = source->next()) {
        JobSpec spec{.sources = {source->source()}};
        spec.sources[0].count = 1;
        Strings one;
        one.add(*stored);
        const Row row(spec, 1, one, 0);
        std::ignore = row.cells();
        std::string cbor;
        row.append_cbor(cbor);
        require(is_utf8(row.json()) && is_utf8(cbor_to_json(cbor)),
                "a row that was taken can be shown");
    }
}

struct FileOf {
    explicit FileOf(std::string_view bytes) { write_all(file.get(), bytes); }

    Fd file = memory_file("input");
    std::string path = fmt::format("/proc/self/fd/{}", file.get());
};

const Target tables{
    [](std::string_view bytes) {
        const auto [file, path] = FileOf(bytes);
        for (const Rows& rows : {Rows(rows::Table{"csv:" + path}),
                                 {rows::Table{"tsv:" + path}},
                                 {rows::Table{"jsonl:" + path}},
                                 {rows::Lines{path}}})
            or_refused([&] { read_rows(rows); });
    },
    [] {
        return Seeds{"\xEF\xBB\xBFMy runs\r\n\r\nName;Rate\r\n\"a\n\"\"b\";1e5\r\n;\r\nx;true",
                     "sep=|\na|b\n1|2\n", "a, b\r1, 2\r", "# note\nn\n1\n",
                     "{\"a\":[1.50,null,{\"b\":\"\\u00e9\"}]}\n7\n"};
    }};

const Target bundles{
    [](std::string_view bytes) {
        StringSource source{std::string(bytes)};
        BundleReader reader(source);
        or_refused([&] {
            while (const auto entry = reader.next()) {
                require(!entry->path.starts_with('/') &&
                            !std::ranges::contains(split(entry->path, '/'), ".."),
                        "no file lands outside its folder");
                require(reader.read_all().size() == entry->size - entry->holes.size(),
                        "a file is whole");
            }
        });
    },
    [] {
        return Seeds{Entry{.kind = Entry::Kind::base, .path = "1"}.header() +
                     Entry{.kind = Entry::Kind::file, .size = 2, .path = "a/b.c"}.header() + "hi" +
                     Entry{.kind = Entry::Kind::link, .size = 1, .path = "d"}.header() + "a"};
    }};

const Target libraries{
    [](std::string_view bytes) {
        or_refused([&] { LibraryFile(FileOf(bytes).path).require_function("add"); });
    },
    [] {
        struct {
            Elf64_Ehdr header;
            Elf64_Shdr section; // both the names and the functions
            std::array<char, 64> contents;
        } file{{.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64},
                .e_type = ET_DYN,
                .e_shoff = sizeof(Elf64_Ehdr),
                .e_shnum = 1},
               {.sh_name = 16, .sh_offset = sizeof(Elf64_Ehdr) + sizeof(Elf64_Shdr), .sh_size = 64},
               {PEERGRID_ABI_VERSION ":add"}};
        std::ranges::copy(std::string_view(PEERGRID_ABI_SECTION), &file.contents.at(16));
        return Seeds{{reinterpret_cast<const char*>(&file), sizeof file}};
    }};

} // namespace

const std::map<std::string, Target>& targets() {
    static const std::map<std::string, Target> all{{"bundles", bundles},
                                                   {"discovery", discovery},
                                                   {"expressions", expressions},
                                                   {"frames", frames},
                                                   {"libraries", libraries},
                                                   {"messages", messages},
                                                   {"placeholders", placeholders},
                                                   {"tables", tables},
                                                   {"tickets", tickets}};
    return all;
}

} // namespace peergrid::fuzz
