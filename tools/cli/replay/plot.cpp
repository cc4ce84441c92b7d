#include "tools/cli/replay/plot.hpp"

#include "tools/cli/show/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace allot::cli {
namespace {

constexpr int columns = 400;
constexpr int column_width = 2;
constexpr int left = 60;
constexpr int right = left + columns * column_width;
constexpr int panel_height = 160;

/// The mean of `value` in each column, weighted by time.
std::vector<double> means(const std::vector<Replay::Sample>& samples, double span,
                          std::int64_t Replay::Sample::*value) {
    std::vector<double> sums(columns);
    for (std::size_t next = 1; next < samples.size(); ++next) {
        const double from = (samples[next - 1].time - samples[0].time) / span * columns;
        const double to = (samples[next].time - samples[0].time) / span * columns;
        for (int column = static_cast<int>(from); column < columns && column < to; ++column)
            sums[column] += double(samples[next - 1].*value) *
                            (std::min<double>(to, column + 1) - std::max<double>(from, column));
    }
    return sums;
}

std::string panel(int top, const std::string& title, const std::vector<double>& values, double step,
                  double most, std::string_view colour) {
    const int bottom = top + panel_height;
    const auto y_of = [&](double value) { return bottom - value / most * panel_height; };
    std::string svg = svg_text(left, top - 10, "start", title);
    for (int tick = 0; tick * step <= most; ++tick)
        svg += fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#ddd\"/>\n", left, y_of(tick * step),
                           right) +
               svg_text(left - 6, y_of(tick * step) + 4, "end", fmt::format("{:g}", tick * step));
    svg += fmt::format("<path fill=\"{}\" d=\"M{} {}", colour, left, bottom);
    for (const double value : values)
        svg += fmt::format("V{:.1f}h{}", y_of(value), column_width);
    return svg + fmt::format("V{}z\"/>\n", bottom);
}

std::string time_axis(int y, double span) {
    const auto [unit, name] = span > 3 * 86400  ? std::pair(86400., "days")
                              : span > 3 * 3600 ? std::pair(3600., "hours")
                                                : std::pair(60., "minutes");
    const double step = round_step(span / unit / 10);
    std::string svg = svg_text((left + right) / 2.0, y + 20, "middle",
                               fmt::format("{} since the first job was submitted", name));
    for (int tick = 0; tick * step * unit <= span; ++tick)
        svg += svg_text(left + tick * step * unit / span * (right - left), y, "middle",
                        fmt::format("{:g}", tick * step));
    return svg;
}

} // namespace

std::string plot(const Replay& replay) {
    const std::vector<Replay::Sample>& samples = replay.samples;
    const double span = std::max(samples.empty() ? 0 : samples.back().time - samples[0].time, 1.0);
    std::vector<double> use = means(samples, span, &Replay::Sample::cores_in_use);
    for (double& cores : use)
        cores *= 100 / std::max(double(replay.cores), 1.0);
    const std::vector<double> waiting = means(samples, span, &Replay::Sample::waiting);
    const double longest = std::max(std::ranges::max(waiting), 1.0);
    const double step = round_step(std::max(longest / 4, 1.0));
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"460\" "
        "font-family=\"sans-serif\" font-size=\"12\">\n"
        "<rect width=\"{0}\" height=\"460\" fill=\"white\"/>\n{1}{2}{3}</svg>\n",
        right + 20, panel(30, "Cores in use, in percent", use, 25, 100, "#4477aa"),
        panel(240, "Jobs waiting", waiting, step, std::ceil(longest / step) * step, "#cc6677"),
        time_axis(420, span));
}

} // namespace allot::cli
