// What must hold for any input. The seed is fixed; RC_PARAMS="seed=N max_success=M" tries others.
#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/ranges.h>
#include <rapidcheck.h>

#include "core/pack.hpp"
#include "fuzz/targets.hpp"
#include "index/summary.hpp"
#include "pool/command.hpp"
#include "rows/command.hpp"
#include "scheduler/ledger.hpp"

using namespace peergrid;

namespace {

const int is_seeded = setenv("RC_PARAMS", "seed=1 max_success=300", 0);

template <class Number>
Number any(Number from, Number below) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(from, below));
}

template <class Make>
auto some(Make make) {
    return *rc::gen::container<std::vector<decltype(make())>>(rc::gen::exec(make));
}

constexpr std::uint64_t tasks = 12;

TaskRange any_range() {
    const auto begin = any<std::uint64_t>(1, tasks + 1);
    return {begin, any(begin, tasks + 2)};
}

Fact any_fact() {
    using Kind = Fact::Kind;
    constexpr auto kind_count = static_cast<unsigned>(Kind::cancelled_output) + 1;
    Fact fact{.kind = any(0, 4) == 0 ? Kind::results : static_cast<Kind>(any(0U, kind_count)),
              .job = "j",
              .generation = any(0U, 3U),
              .source = any<std::uint16_t>(0, 2),
              .peer = PeerId{any(1U, 4U)},
              .boot = any(1U, 3U),
              .tasks = TaskSet(any_range()),
              .error = std::to_string(any(0, 3)),
              .body = ".",
              .attempt = any(1U, 3U),
              .by_complete_lead = any(0, 20) == 0,
              .epoch = any(1U, 9U)};
    if (fact.kind == Kind::forgotten && any(0, 8) > 0) fact.kind = Kind::lost; // it hides all else
    if (fact.kind == Kind::results) fact.failed = TaskSet(any_range()).without(fact.tasks);
    if (fact.kind == Kind::rows)
        fact.tasks = TaskSet({fact.tasks.span().begin / 2, fact.tasks.span().end});
    if (fact.kind == Kind::submitted)
        fact.body = pack(JobSpec{.words = {"true"}, .sources = {{Source::Format::lines, tasks}}});
    return fact;
}

// Three leaders write them, and their stamps may tie.
void assign_positions(std::vector<Fact>& facts) {
    std::array<std::uint64_t, 3> counts{};
    for (Fact& fact : facts) {
        const auto writer = any<std::size_t>(0, counts.size());
        fact.stream = StreamId{writer + 1};
        fact.stamp = fact.number = ++counts.at(writer);
    }
}

std::string describe_job(const JobRecord& job) {
    std::string state = fmt::format("{} {} {} {} '{}' {} {} {} {} {}", job.forgotten, job.whole,
                                    job.generation, job.cancelled, job.why_cancelled, job.stamp,
                                    job.widest_result, job.succeeded_on.size(),
                                    fmt::join(job.awaited_in, "+"), fmt::join(job.cleared, "+"));
    for (std::uint64_t task = 1; task <= tasks; ++task)
        state += fmt::format(", {} {} {} {} {}", job.succeeded.contains(task),
                             job.decided.contains(task), job.losses.of(task), job.retries.of(task),
                             job.spent.of(task));
    for (const auto& [peer, fact] : job.running_on)
        state += fmt::format(", {} {} {}", raw(peer), raw(fact->stream), fact->number);
    for (const auto& [stream, number] : job.marks)
        state += fmt::format(", {}.{}", raw(stream), number);
    return state;
}

std::string state_after(const std::vector<Fact>& facts) {
    Ledger ledger;
    for (const Fact& fact : facts) ledger.apply(fact);
    std::string state =
        fmt::format("{} {} {} {} {}", ledger.epoch(), ledger.has_roots(), ledger.listed().size(),
                    ledger.appointments().leads, ledger.appointments().promotions);
    for (const auto& [key, fact] : ledger.appointments().latest)
        state += fmt::format(", {}.{}", raw(fact.stream), fact.number);
    for (const auto& [worker, marks] : ledger.roster())
        state += fmt::format(", {} at {}.{}", raw(worker), raw(marks.begin()->first),
                             marks.begin()->second);
    const JobRecord* job = ledger.find("j");
    return job == nullptr ? state : state + describe_job(*job);
}

std::string any_word() {
    return *rc::gen::container<std::string>(
        rc::gen::elementOf(std::string("a1 \t\n'\"`$(){}[]\\;&|<>*?~#!=%-\xff")));
}

std::string printed_by(const pool::Words& argv) {
    return pool::run({argv, std::chrono::minutes(1)}).output;
}

Profile any_profile() {
    Profile profile;
    for (float& amount : std::span(profile.amounts).first(4))
        amount = static_cast<float>(any(0, 5));
    profile.traits.bits[0] = any(0U, 8U);
    return profile;
}

} // namespace

TEST_CASE("a job's state does not depend on the order of its facts") {
    CHECK(rc::check([](unsigned seed) {
        std::vector<Fact> facts =
            *rc::gen::scale(0.6, rc::gen::container<std::vector<Fact>>(rc::gen::exec(any_fact)));
        assign_positions(facts);
        const std::string state = state_after(facts);
        std::ranges::shuffle(facts, std::minstd_rand(seed));
        RC_ASSERT(state_after(facts) == state);
    }));
}

TEST_CASE("a value reaches a shell's command as it is, wherever its placeholder stands") {
    CHECK(rc::check([] {
        const std::string value = any_word();
        const Command command({.kind = JobSpec::Kind::shell,
                               .words = {"printf '%s|' {} \"{}\" '{}' x{}\"y{}\"'z{}' \"$(printf "
                                         "%s. {})\"; cat <<END\n$(cat <<IN\n{}.\nIN\n)'{}'\nEND"}});
        RC_ASSERT(printed_by(command.argv({{"", value}}, {1})) ==
                  fmt::format("{0}|{0}|{0}|x{0}y{0}z{0}|{0}.|{0}.'{0}'\n", value));
    }));
}

TEST_CASE("a shell reads back the words that a pool has quoted") {
    CHECK(rc::check([] {
        const pool::Words words{"printf", "%s|", any_word(), any_word()};
        RC_ASSERT(printed_by({"sh", "-c", pool::shell_words(words)}) ==
                  words[2] + '|' + words[3] + '|');
    }));
}

TEST_CASE("a skyline, however it is bounded, covers every machine that went into it") {
    CHECK(rc::check([] {
        const std::vector<Profile> machines = some(any_profile);
        const auto most = any<std::size_t>(1, 9);
        Skyline skyline;
        for (const Profile& machine : machines) skyline.add(machine);
        for (const Profile& kept : skyline.profiles()) // and it holds only the unbeaten
            RC_ASSERT(std::ranges::all_of(machines, [&](const Profile& other) {
                return other == kept || !other.covers(kept);
            }));
        skyline.bound(most);
        RC_ASSERT(skyline.profiles().size() <= most);
        for (const Profile& machine : machines)
            RC_ASSERT(std::ranges::any_of(
                skyline.profiles(), [&](const Profile& kept) { return kept.covers(machine); }));
    }));
}

TEST_CASE("sets of ranges obey the laws of sets, and have one form") {
    CHECK(rc::check([] {
        const auto any_set = [] {
            TaskSet set;
            for (const TaskRange range : some(any_range))
                *rc::gen::arbitrary<bool>() ? set.add(range) : set.remove(range);
            return set;
        };
        const TaskSet a = any_set();
        const TaskSet b = any_set();
        TaskSet parts = a.without(b);
        RC_ASSERT(parts.common(b).empty());
        RC_ASSERT(a.common(b) == b.common(a));
        RC_ASSERT(parts.size() + a.common(b).size() == a.size());
        parts.add(a.common(b));
        RC_ASSERT(parts == a);
        for (std::size_t i = 1; i < a.ranges().size(); ++i)
            RC_ASSERT(a.ranges()[i - 1].end < a.ranges()[i].begin);
    }));
}

TEST_CASE("a --range has the rows that it names, with its padding") {
    CHECK(rc::check([] {
        const auto first = any(0, 2000);
        const auto last = any(first, 3000);
        const auto width = any(4, 8);
        const rows::Range range =
            rows::Range::parse(fmt::format("{0:0{2}}..{1:0{2}}", first, last, width));
        RC_ASSERT(range.first == first && range.last == last);
        RC_ASSERT(fmt::format("{:0{}}", first, std::max<int>(range.width, 1)) ==
                  fmt::format("{:0{}}", first, width));
    }));
}

TEST_CASE("the fuzzer's seeds, and all that it has found, are taken or cleanly refused") {
    for (const auto& [name, target] : fuzz::targets()) {
        INFO(name);
        for (const std::string& seed : target.seeds()) CHECK_NOTHROW(target.feed(seed));
    }
    for (const auto& entry : fs::directory_iterator(SOURCE_DIR "/tests/fuzz/found")) {
        const fs::path& file = entry.path();
        const std::string name = file.filename();
        INFO(name);
        CHECK_NOTHROW(
            fuzz::targets().at(name.substr(0, name.find('-'))).feed(read_file(file, 1 << 20)));
    }
}
