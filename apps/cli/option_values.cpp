#include "option_values.hpp"

#include <charconv>
#include <cmath>

#include <peergrid/work.hpp>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "core/where.hpp"
#include "rows/json_text.hpp"

namespace peergrid::cli {
namespace {

std::map<std::string, std::string> parse_pairs(std::string_view option, std::string_view example,
                                               const std::vector<std::string>& given) {
    std::map<std::string, std::string> pairs;
    if (given == std::vector<std::string>{"none"}) return pairs;
    if (given.size() > limits::attributes)
        bad_input("{} can be given at most {} times", option, limits::attributes);
    for (const std::string& pair : given) {
        const std::size_t equals = pair.find('=');
        if (equals == std::string::npos || trim(pair.substr(equals + 1)).empty())
            bad_input("{} '{}': expected a name and a value, as in {}", option, pair, example);
        const std::string name(trim(pair.substr(0, equals)));
        check_attribute_name(option, name);
        if (!pairs.emplace(name, trim(pair.substr(equals + 1))).second)
            bad_input("{} {} is given twice", option, name);
    }
    return pairs;
}

} // namespace

std::int64_t parse_integer(std::string_view option, std::string_view text, std::int64_t least,
                           std::int64_t most) {
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || stop != text.end() || value < least || value > most)
        bad_input("{}: '{}' is no whole number from {} to {}", option, text, least, most);
    return value;
}

TaskSet parse_tasks(const std::string& list) {
    TaskSet tasks;
    for (const std::string& item : split(list, ',')) {
        const bool is_numeric =
            !item.empty() && item.find_first_not_of("0123456789.") == std::string::npos;
        const rows::Range range =
            is_numeric ? rows::Range::parse(item.contains('.') ? item : item + ".." + item)
                       : rows::Range{};
        if (range.first < 1)
            bad_input("--tasks '{}': expected task numbers from 1, as in 3,7..9", list);
        tasks.add(
            {static_cast<std::uint64_t>(range.first), static_cast<std::uint64_t>(range.last) + 1});
    }
    return tasks;
}

std::map<std::string, std::string> parse_labels(const std::vector<std::string>& given) {
    auto labels = parse_pairs("--label", "gpu=a100", given);
    for (const auto& [name, value] : labels)
        if (value.size() > limits::name_bytes || !is_utf8(value) ||
            value.find_first_of(",|=<>&\"'") != std::string::npos)
            bad_input(
                "--label {}: a value is up to {} bytes of text without , | = < > & or quotes; "
                "give --label once for each label",
                name, limits::name_bytes);
    return labels;
}

std::map<std::string, std::uint64_t> parse_resources(const std::vector<std::string>& given) {
    std::map<std::string, std::uint64_t> resources;
    for (const auto& [name, value] : parse_pairs("--resource", "licenses=4", given)) {
        const double amount = parse_amount(value).value_or(0);
        if (amount < 1 || amount > static_cast<double>(limits::amount) ||
            amount != std::floor(amount))
            bad_input("--resource {}: '{}' is no whole amount from 1 to 1P, such as 4 or 100G",
                      name, value);
        resources[name] = static_cast<std::uint64_t>(amount);
    }
    return resources;
}

} // namespace peergrid::cli
