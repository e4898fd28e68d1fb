// What experiments measure: a value for each random grid, by figure, series and x.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace peergrid::sim {

/// A mean over grids, with its 95% interval by Student's t.
struct Estimate {
    double mean = 0;
    double margin = 0;

    [[nodiscard]] static Estimate of(const std::vector<double>& values);
    /// Such as "12.3 ± 0.4".
    [[nodiscard]] std::string text() const;
};

/// To three significant digits, and without an exponent.
[[nodiscard]] std::string number_text(double value);

/// One for each grid, in the same order everywhere, so that two can be compared grid by grid.
using Values = std::vector<double>;

struct Series {
    std::string name;
    std::map<double, Values> values; ///< By x.

    [[nodiscard]] const Values& first() const { return values.begin()->second; }
    [[nodiscard]] const Values& last() const { return values.rbegin()->second; }
};

struct Figure {
    std::string title;
    std::string x_label;
    std::string y_label;
    bool is_log_x = false;
    bool is_log_y = false;
    /// If there are any, it is a table, and x counts them from 0.
    std::vector<std::string> columns;
    std::vector<Series> series;

    [[nodiscard]] const Series& of(std::string_view name) const;
    void add(const std::string& name, double x, double value);
};

struct Claim {
    enum class Verdict : std::uint8_t { shown, undecided, contradicted };

    std::string text;
    Verdict verdict = Verdict::undecided;
    std::string evidence;
};

/// By the interval of the difference, grid by grid.
[[nodiscard]] Claim is_less(std::string text, const Values& less, const Values& more);
/// Whether it grows no faster than log x, within a quarter, from its first x to its last.
[[nodiscard]] Claim grows_as_log(const std::string& what_grows, const Series& series);

struct Sample {
    std::size_t figure = 0;
    std::string series;
    double x = 0;
    double value = 0;
};

struct Experiment {
    using Samples = std::vector<Sample>;

    std::string title;
    std::string method;
    std::vector<Figure> figures;
    /// Each is run once for every grid, with that grid's seed, on any thread.
    std::vector<std::function<Samples(std::uint64_t seed)>> trials;
    /// What the figures say of the claims, once they are filled.
    std::function<std::vector<Claim>(const std::vector<Figure>&)> judge;
};

} // namespace peergrid::sim
