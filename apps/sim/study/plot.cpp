// A figure as lines with error bars. It is plain SVG, so that it needs no script and can be
// printed.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "sim/study/report.hpp"

namespace peergrid::sim {
namespace {

constexpr double width = 560, height = 330, left = 60, right = 455, top = 36, bottom = 282;
constexpr std::array colours{"#3b82c4", "#e0822f", "#8f6bc4", "#1a9a55",
                             "#d1495b", "#25a5b5", "#a08a2c"};

struct Axis {
    bool is_log = false;
    std::vector<double> ticks;
    double from = 0; // in the picture
    double to = 0;

    [[nodiscard]] double place(double value) const {
        const auto scaled = [&](double v) {
            return is_log ? std::log(std::max(v, ticks.front())) : v;
        };
        const double span = scaled(ticks.back()) - scaled(ticks.front());
        return from +
               (to - from) * (span > 0 ? (scaled(value) - scaled(ticks.front())) / span : 0.5);
    }
};

std::vector<double> ticks_over(double low, double high, bool is_log) {
    std::vector<double> ticks;
    if (is_log) {
        for (double power = std::floor(std::log10(low)); ticks.size() < 2 || ticks.back() < high;
             ++power)
            ticks.push_back(std::pow(10, power));
        return ticks;
    }
    low = std::min(low, 0.0);
    const double rough = std::max(high - low, 1e-3) / 5;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
    for (double steps = std::floor(low / step); ticks.size() < 2 || ticks.back() < high; ++steps)
        ticks.push_back(steps * step);
    return ticks;
}

std::string text(double x, double y, std::string_view anchor, std::string_view words,
                 std::string_view more = {}) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y, anchor,
                       more, words);
}

std::string draw(const Series& series, std::size_t number, const Axis& across, const Axis& up) {
    std::string line;
    std::string marks;
    for (const auto& [x, values] : series.values) {
        const Estimate estimate = Estimate::of(values);
        line += fmt::format("{:.1f},{:.1f} ", across.place(x), up.place(estimate.mean));
        marks += fmt::format(
            R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}"/><circle cx="{0:.1f}" cy="{3:.1f}" r="2.5"><title>{4}: {5}</title></circle>)",
            across.place(x), up.place(estimate.mean - estimate.margin),
            up.place(estimate.mean + estimate.margin), up.place(estimate.mean), series.name,
            estimate.text());
    }
    const double legend = top + 8 + 20 * static_cast<double>(number);
    return fmt::format(
        R"(<g stroke="{0}" fill="{0}" stroke-width="1.8"><polyline fill="none" points="{1}"/>{2}<path d="M{3} {4}h14"/></g>{5})",
        colours.at(number % colours.size()), line, marks, right + 14, legend,
        text(right + 34, legend + 4, "start", series.name));
}

} // namespace

std::string plot_svg(const Figure& figure) {
    Axis across{figure.is_log_x, {}, left + 10, right - 10};
    for (const auto& [x, values] : figure.series.front().values) across.ticks.push_back(x);
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Series& series : figure.series)
        for (const auto& [x, values] : series.values) {
            const auto [mean, margin] = Estimate::of(values);
            low = std::min(low, figure.is_log_y ? std::max(mean, 1e-3) : mean - margin);
            high = std::max(high, mean + margin);
        }
    const Axis up{figure.is_log_y, ticks_over(low, high, figure.is_log_y), bottom, top};

    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" role="img" aria-label="{}" font-family="system-ui, sans-serif" font-size="12" fill="#7d8590">)",
        width, height, figure.title);
    svg += text(left, 18, "start", figure.title,
                R"(font-size="15" font-weight="600" fill="currentColor")");
    for (const double tick : up.ticks)
        svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#8884"/>)", left, up.place(tick),
                           right) +
               text(left - 6, up.place(tick) + 4, "end", fmt::format("{:g}", tick));
    for (const double tick : across.ticks)
        svg += text(across.place(tick), bottom + 18, "middle", fmt::format("{:g}", tick));
    svg += text((left + right) / 2, height - 8, "middle", figure.x_label);
    svg +=
        text(-(top + bottom) / 2, 14, "middle", figure.y_label, R"svg(transform="rotate(-90)")svg");
    for (std::size_t number = 0; const Series& series : figure.series)
        svg += '\n' + draw(series, number++, across, up);
    return svg + "</svg>";
}

} // namespace peergrid::sim
