#include "sim/study/findings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <fmt/core.h>

namespace peergrid::sim {
namespace {

// The 97.5th percentile: exact for one and two degrees, and beyond by its expansion about the
// normal.
double students_t(double degrees) {
    if (degrees < 3) return degrees < 2 ? 12.706 : 4.303;
    return 1.96 + 2.372 / degrees + 2.823 / std::pow(degrees, 2) + 2.556 / std::pow(degrees, 3);
}

int decimals_for(double value) {
    return value == 0
               ? 0
               : std::clamp(2 - static_cast<int>(std::floor(std::log10(std::abs(value)))), 0, 4);
}

} // namespace

Estimate Estimate::of(const std::vector<double>& values) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return {mean, students_t(count - 1) * std::sqrt(squares / (count - 1) / count)};
}

std::string number_text(double value) {
    return fmt::format("{:.{}f}", value, decimals_for(value));
}

std::string Estimate::text() const {
    return fmt::format("{} ± {:.{}f}", number_text(mean), margin, decimals_for(mean));
}

Claim is_less(std::string text, const Values& less, const Values& more) {
    const Values gaps(std::from_range, std::views::zip_transform(std::minus{}, more, less));
    const auto [gap, margin] = Estimate::of(gaps);
    using enum Claim::Verdict;
    return {std::move(text),
            std::abs(gap) <= margin ? undecided
            : gap > 0               ? shown
                                    : contradicted,
            Estimate::of(less).text() + " against " + Estimate::of(more).text()};
}

Claim grows_as_log(const std::string& what_grows, const Series& series) {
    const double least = series.values.begin()->first;
    const double most = series.values.rbegin()->first;
    const double of_log = std::log(most) / std::log(least);
    const Values growth(std::from_range,
                        std::views::zip_transform(std::divides{}, series.last(), series.first()));
    Claim claim = is_less(what_grows + " no faster than log N, within a quarter", growth,
                          Values(growth.size(), 1.25 * of_log));
    claim.evidence = fmt::format("{} times from {} to {} members, and log N {:.2f} times",
                                 Estimate::of(growth).text(), least, most, of_log);
    return claim;
}

const Series& Figure::of(std::string_view name) const {
    return series.at(
        static_cast<std::size_t>(std::ranges::find(series, name, &Series::name) - series.begin()));
}

void Figure::add(const std::string& name, double x, double value) {
    const auto known = std::ranges::find(series, name, &Series::name);
    (known != series.end() ? *known : series.emplace_back(Series{name})).values[x].push_back(value);
}

} // namespace peergrid::sim
