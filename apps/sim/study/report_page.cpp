// All text here is the program's own, and holds nothing that HTML or CSV would have to escape.
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/study/report.hpp"

namespace peergrid::sim {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>peergrid: indexes side by side</title>
<style>
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 3rem; border-bottom: 1px solid var(--line); }
p { max-width: 50rem; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr)); gap: 1.5rem; }
figure { margin: 0; overflow-x: auto; }
figure.wide { grid-column: 1 / -1; }
svg { width: 100%; height: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; margin: 1rem 0; }
caption { font-weight: 600; text-align: left; font-size: 15px; }
th, td { padding: .3rem .6rem; border-bottom: 1px solid var(--line); text-align: right; vertical-align: bottom; }
td { white-space: nowrap; }
th:first-child, .claims td, .claims th { text-align: left; white-space: normal; }
.claims td:first-child { white-space: nowrap; font-weight: 600; }
.shown { color: #1a9a55; } .contradicted { color: #d9622b; } .undecided { opacity: .6; }
summary { cursor: pointer; font-size: 13px; opacity: .7; }
</style>
<h1>Indexes side by side</h1>
)";

std::string column_name(const Figure& figure, double x) {
    return figure.columns.empty() ? fmt::format("{}", x)
                                  : figure.columns.at(static_cast<std::size_t>(x));
}

std::string table_of(const Figure& figure) {
    std::string html =
        fmt::format("<table><caption>{}</caption><tr><th>{}",
                    figure.columns.empty() ? figure.y_label : figure.title, figure.x_label);
    for (const auto& [x, values] : figure.series.front().values)
        html += "<th>" + column_name(figure, x);
    for (const Series& series : figure.series) {
        html += "\n<tr><th>" + series.name;
        for (const auto& [x, values] : series.values) html += "<td>" + Estimate::of(values).text();
    }
    return html + "</table>";
}

std::string section_of(const Experiment& experiment) {
    std::string html = fmt::format("<h2>{}</h2>\n<p>{}</p>\n<div class=\"figures\">\n",
                                   experiment.title, experiment.method);
    for (const Figure& figure : experiment.figures)
        html +=
            figure.columns.empty()
                ? fmt::format(
                      "<figure>{}<details><summary>The numbers</summary>{}</details></figure>\n",
                      plot_svg(figure), table_of(figure))
                : fmt::format("<figure class=\"wide\">{}</figure>\n", table_of(figure));
    html += "</div>\n<table class=\"claims\"><tr><th>Here<th>Claim<th>Measured\n";
    for (const Claim& claim : experiment.judge(experiment.figures))
        html += fmt::format("<tr><td class=\"{0}\">{0}<td>{1}<td>{2}\n",
                            std::array{"shown", "undecided", "contradicted"}.at(
                                static_cast<std::size_t>(claim.verdict)),
                            claim.text, claim.evidence);
    return html + "</table>\n";
}

} // namespace

std::string report_page(const std::vector<Experiment>& experiments, const ReportPlan& plan) {
    std::string html =
        fmt::format("{}<p>Each value is a mean over {} random grids, with its 95% interval. A "
                    "claim is judged by the interval of "
                    "the difference, grid by grid, and is undecided if that holds 0. To repeat "
                    "this: <code>peergrid sim report --grids {} --clusters {} --seed {} "
                    "--into DIR</code>. The numbers are also in <code>data.csv</code>.</p>\n",
                    head, plan.grids, plan.grids, plan.clusters, plan.seed);
    for (const Experiment& experiment : experiments) html += section_of(experiment);
    return html + "</html>\n";
}

std::string report_csv(const std::vector<Experiment>& experiments) {
    std::string csv = "experiment,figure,series,x_label,x,y_label,mean,low,high,by_grid\n";
    for (const Experiment& experiment : experiments)
        for (const Figure& figure : experiment.figures)
            for (const Series& series : figure.series)
                for (const auto& [x, values] : series.values) {
                    const auto [mean, margin] = Estimate::of(values);
                    const bool is_table = !figure.columns.empty();
                    csv +=
                        fmt::format("\"{}\",\"{}\",{},{},{},\"{}\",{:.6g},{:.6g},{:.6g},{:.6g}\n",
                                    experiment.title, figure.title, series.name, figure.x_label,
                                    is_table ? "" : column_name(figure, x),
                                    is_table ? column_name(figure, x) : figure.y_label, mean,
                                    mean - margin, mean + margin, fmt::join(values, " "));
                }
    return csv;
}

} // namespace peergrid::sim
