#include "core/where.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace peergrid {
namespace {

bool is_name_character(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

struct Amount {
    std::string_view name;
    double (*of)(const Member&);
    bool is_size = false;
    bool is_reading = false;
};

constexpr std::array<Amount, 9> amounts{{
    {"cpus", [](const Member& m) -> double { return m.offer.cpus; }},
    {"memory", [](const Member& m) { return static_cast<double>(m.offer.memory); }, true},
    {"gpus", [](const Member& m) -> double { return m.offer.gpus; }},
    {"speed", [](const Member& m) -> double { return m.speed; }},
    {"load", [](const Member& m) -> double { return m.readings.load; }, false, true},
    {"free_cpus", [](const Member& m) -> double { return m.readings.free_cpus; }, false, true},
    {"free_memory", [](const Member& m) { return static_cast<double>(m.readings.free_memory); },
     true, true},
    {"free_disk", [](const Member& m) { return static_cast<double>(m.readings.free_disk); }, true,
     true},
    {"retransmissions", [](const Member& m) -> double { return m.readings.retransmissions; }, false,
     true},
}};

const Amount* built_in_amount(std::string_view name) {
    const auto* found = std::ranges::find(amounts, name, &Amount::name);
    return found == amounts.end() ? nullptr : found;
}

bool is_built_in(std::string_view name) {
    constexpr std::array texts{"host", "id", "platform", "role", "site", "group"};
    return built_in_amount(name) != nullptr || std::ranges::contains(texts, name);
}

std::optional<double> amount_of(const Member& member, const std::string& name) {
    if (const Amount* amount = built_in_amount(name)) return amount->of(member);
    if (member.offer.named.contains(name)) return member.offer.named.at(name);
    return std::nullopt;
}

std::optional<std::string> text_of(const Member& member, const std::string& name) {
    if (name == "host") return member.host;
    if (name == "platform") return member.platform;
    if (name == "id") return to_string(member.id);
    if (name == "site" && !member.site.empty()) return member.site;
    if (name == "group") return member.guest_from.empty() ? member.group : member.guest_from;
    if (member.labels.contains(name)) return member.labels.at(name);
    return std::nullopt;
}

bool has_value(const Member& member, const std::string& name, const std::string& value) {
    if (name == "site") return lies_within(member.site, value);
    if (name == "role")
        return std::ranges::any_of(all_roles, [&](Role role) {
            return member.roles.has(role) && to_string(role) == value;
        });
    // A label is text here, since the version 1.10 is not 1.1.
    const std::optional<double> amount = amount_of(member, name);
    return amount ? amount == parse_amount(value) : text_of(member, name) == value;
}

} // namespace

void check_attribute_name(std::string_view option, std::string_view name) {
    if (name.empty() || name.size() > limits::name_bytes ||
        !std::ranges::all_of(name, is_name_character))
        bad_input("{}: '{}' is no name; use up to {} letters, digits, _, - and .", option, name,
                  limits::name_bytes);
    for (const std::string_view own : {"cpus", "memory", "gpus", "site", "group"})
        if (name == own) bad_input("{0}: {1} is built in; use --{1}", option, name);
    if (is_built_in(name)) bad_input("{}: {} is built in", option, name);
}

Where::Where(std::string_view text) {
    if (text.empty()) return;
    if (text.size() > limits::where_bytes)
        bad_input("--where is over the limit of {} bytes", limits::where_bytes);
    for (const std::string& part : split(text, ',')) {
        if (trim(part).empty()) bad_input("--where '{}' has an empty condition", text);
        conditions_.push_back(parse(trim(part)));
    }
}

void Where::require_lasting() const {
    for (const Condition& condition : conditions_)
        if (const Amount* amount = built_in_amount(condition.name);
            (amount != nullptr && amount->is_reading) || condition.name == "role")
            bad_input("--where: {} changes while a peer runs, so only `peergrid peers` takes it; a "
                      "job reserves what it needs with --cpus and --memory",
                      condition.name);
}

Where::Condition Where::parse(std::string_view text) {
    const auto refuse = [&](std::string_view cause) {
        bad_input("--where '{}': {}; write conditions with commas between, as in "
                  "'gpu=a100|h100, memory>=64G'",
                  text, cause);
    };
    Condition condition{{text.begin(), std::ranges::find_if_not(text, is_name_character)}};
    if (condition.name.empty()) refuse("a condition begins with a name");
    const std::string_view rest = trim(text.substr(condition.name.size()));
    if (rest.empty()) return condition;

    for (const char* relation : {"==", "!=", "<=", ">=", "=", "<", ">"})
        if (condition.relation.empty() && rest.starts_with(relation)) condition.relation = relation;
    if (condition.relation.empty()) refuse("expected =, !=, <, <=, > or >= after the name");
    const bool is_order = rest.front() == '<' || rest.front() == '>';
    const Amount* amount = built_in_amount(condition.name);
    for (const std::string& part : split(rest.substr(condition.relation.size()), '|')) {
        const std::string& value = condition.values.emplace_back(trim(part));
        if (value.empty()) refuse("a value is missing");
        if (value.find_first_of("=<>&\"'") != std::string::npos)
            refuse("a value cannot hold =, <, >, & or quotes");
        if (condition.name == "role" &&
            std::ranges::none_of(all_roles, [&](Role role) { return to_string(role) == value; }))
            refuse("the roles are worker, scheduler, cache and monitor");
        if ((is_order || amount != nullptr) && !parse_amount(value))
            refuse(fmt::format("'{}' is no number or size", value));
        if (amount != nullptr && amount->is_size && parse_amount(value) > 0 &&
            parse_amount(value) < limits::MiB)
            refuse(condition.name + " needs its unit");
    }
    if (is_order && condition.values.size() > 1) refuse("| goes only with = and !=");
    return condition;
}

bool Where::Condition::holds_for(const Member& member) const {
    const std::optional<double> amount = amount_of(member, name);
    const std::optional<std::string> text = text_of(member, name);
    if (relation.empty()) return text || amount > 0;
    if (relation.front() == '=' || relation.front() == '!') {
        const bool is_listed = std::ranges::any_of(
            values, [&](const std::string& value) { return has_value(member, name, value); });
        return is_listed == (relation.front() == '=');
    }
    const std::optional<double> has = amount ? amount : parse_amount(text.value_or(""));
    const std::optional<double> bound = parse_amount(values.front());
    if (!has) return false;
    return has == bound ? relation.ends_with('=') : (has < bound) == (relation.front() == '<');
}

std::string Where::why_none(const std::vector<const Member*>& members) const {
    for (const Condition& condition : conditions_) {
        if (std::ranges::any_of(members,
                                [&](const Member* member) { return condition.holds_for(*member); }))
            continue;
        std::set<std::string> values;
        for (const Member* member : members) {
            if (values.size() == 5) break;
            if (const auto text = text_of(*member, condition.name)) values.insert(*text);
            if (const auto amount = amount_of(*member, condition.name))
                values.insert(condition.name == "memory" ? format_bytes(member->offer.memory)
                                                         : fmt::format("{:.0f}", *amount));
        }
        return values.empty()
                   ? fmt::format("none has '{}'", condition.name)
                   : fmt::format("they have {}={}", condition.name, fmt::join(values, "|"));
    }
    return "none meets all of its conditions";
}

std::string Where::hint() const {
    const auto own = std::ranges::find_if_not(conditions_, is_built_in, &Condition::name);
    return own == conditions_.end()
               ? ""
               : fmt::format("; '{}' was taken for a label or a resource", own->name);
}

bool Where::matches(const Member& member) const {
    return std::ranges::all_of(
        conditions_, [&](const Condition& condition) { return condition.holds_for(member); });
}

} // namespace peergrid
