#include "tools/cli/history/chart.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/show/drawing.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace allot::cli {
namespace {

using Span = NodeTimeline::Span;
using Bar = TaskChart::Bar;

constexpr std::size_t most_bars = 1000;
constexpr double left = 90;
constexpr double top = 50;
constexpr double width = 900;
constexpr double tallest = 720;
constexpr double tallest_row = 24;
constexpr double between_runs = 14;
constexpr double cell = 3; ///< the side of the shade's squares
constexpr double letter = 7;
/// By wire::TaskState. They stay apart for the colour-blind.
constexpr std::array colours{"#4477aa", "#cc3311", "#ee9922", "#aa3377"};
constexpr const char* idle = "#e4e4e4";

std::string box(double x, double y, double across, double down, std::string_view fill,
                const std::string& rest = "/>") {
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"{})"
                       "\n",
                       x, y, across, down, fill, rest);
}

/// Runs lie side by side, whatever time has passed between them.
class TimeAxis {
public:
    explicit TimeAxis(std::vector<Span> runs) : runs_(std::move(runs)) {
        for (const auto [from, to] : runs_) {
            before_.push_back(seconds_);
            seconds_ += to - from;
        }
        gap_ = std::min(between_runs, width / 4 / static_cast<double>(runs_.size()));
        scale_ = (width - gap_ * static_cast<double>(runs_.size() - 1)) / std::max(seconds_, 1e-3);
    }

    double x_of(double time) const {
        const auto run = std::ranges::lower_bound(runs_, time, {}, &Span::to) - runs_.begin();
        if (run == std::ssize(runs_))
            return left + width;
        return left + gap_ * static_cast<double>(run) +
               scale_ * (before_[run] + std::max(time - runs_[run].from, 0.0));
    }

    std::string draw(double y) const {
        const auto [unit, name] = seconds_ > 3 * 86400  ? std::pair(86400., "days")
                                  : seconds_ > 3 * 3600 ? std::pair(3600., "hours")
                                  : seconds_ > 180      ? std::pair(60., "minutes")
                                                        : std::pair(1., "seconds");
        const double step = round_step(std::max(seconds_, 1e-3) / unit / 12);
        std::string svg = svg_text(
            left + width / 2, y + 36, "middle",
            fmt::format("{} since {} began", name, runs_.size() > 1 ? "each run" : "the run"));
        double last_label = 0;
        for (const auto [from, to] : runs_)
            for (int tick = 0; from + tick * step * unit <= to; ++tick)
                if (const double x = x_of(from + tick * step * unit); x > last_label + 4 * letter)
                    svg += box(x, y, 1, 5, "#555") + svg_text(last_label = x, y + 18, "middle",
                                                              fmt::format("{:g}", tick * step));
        return svg;
    }

private:
    std::vector<Span> runs_;
    std::vector<double> before_; ///< the seconds of all earlier runs
    double seconds_ = 0;
    double gap_ = 0;
    double scale_ = 0;
};

/// A node's rows. A job may hold any of its CPUs, so those that were used come first.
struct NodeRows {
    std::string name;
    std::vector<std::int32_t> used;
    std::int64_t count = 0;
    double y = 0;

    double rows_before(std::int32_t cpu) const {
        return static_cast<double>(std::ranges::lower_bound(used, cpu) - used.begin());
    }
};

std::vector<NodeRows> rows_for(const std::map<std::string, std::vector<Bar>>& bars,
                               const NodeTimeline& nodes) {
    std::map<std::string, NodeRows> by_name;
    for (const auto& [name, stays] : nodes.stays())
        by_name[name].count = std::ranges::max(stays, {}, &NodeTimeline::Stay::cores).cores;
    for (const auto& [name, own] : bars) {
        std::set<std::int32_t> cpus;
        for (const Bar& bar : own)
            for (std::int32_t cpu = bar.first_cpu; cpu <= bar.last_cpu; ++cpu)
                cpus.insert(cpu);
        NodeRows& rows = by_name[name];
        rows.used.assign(cpus.begin(), cpus.end());
        rows.count = std::max(rows.count, std::ssize(cpus));
    }
    std::vector<NodeRows> all;
    for (auto& [name, rows] : by_name)
        all.emplace_back(std::move(rows)).name = name;
    std::ranges::sort(all, [](auto& one, auto& other) {
        return strverscmp(one.name.c_str(), other.name.c_str()) < 0;
    });
    return all;
}

struct Area {
    double x0, x1, y0, y1;
};

/// How much of each square the tasks cover.
class Shade {
public:
    explicit Shade(double height)
        : rows_(static_cast<std::size_t>(height / cell) + 2, std::vector<float>(columns)) {}

    void add(Area area) {
        const auto covered = [](double from, double to, std::size_t at) {
            return std::min(to, static_cast<double>(at + 1)) -
                   std::max(from, static_cast<double>(at));
        };
        const Area at{(area.x0 - left) / cell, (area.x1 - left) / cell, (area.y0 - top) / cell,
                      (area.y1 - top) / cell};
        for (auto row = static_cast<std::size_t>(at.y0); static_cast<double>(row) < at.y1; ++row)
            for (auto column = static_cast<std::size_t>(at.x0);
                 static_cast<double>(column) < at.x1 && column < columns; ++column)
                rows_[row][column] +=
                    static_cast<float>(covered(at.x0, at.x1, column) * covered(at.y0, at.y1, row));
    }

    /// One path for each tenth.
    std::string draw() const {
        std::array<std::string, 11> paths;
        const auto tenths = [](float part) {
            return std::min(std::lround(std::ceil(part * 10 - 0.1)), 10L);
        };
        for (std::size_t row = 0; row < rows_.size(); ++row)
            for (std::size_t from = 0, to = 0; from < columns; from = to) {
                const long level = tenths(rows_[row][from]);
                while (to < columns && tenths(rows_[row][to]) == level)
                    ++to;
                paths.at(level) += fmt::format("M{} {}h{}", left + cell * static_cast<double>(from),
                                               top + cell * (static_cast<double>(row) + 0.5),
                                               cell * static_cast<double>(to - from));
            }
        std::string svg;
        for (std::size_t level = 1; level < paths.size(); ++level)
            svg += fmt::format(R"(<path d="{}" stroke="{}" stroke-width="{}" opacity="{}"/>)"
                               "\n",
                               paths[level], colours[0], cell, static_cast<double>(level) / 10);
        return svg;
    }

private:
    static constexpr auto columns = static_cast<std::size_t>(width / cell);
    std::vector<std::vector<float>> rows_;
};

std::string bar_with(const TaskChart::Caption& caption, Area area, const char* colour) {
    const double across = area.x1 - area.x0;
    const double down = area.y1 - area.y0;
    std::string svg =
        box(area.x0, area.y0, std::max(across, 1.0), down, colour,
            fmt::format(R"( stroke="white" stroke-width="{}"><title>{}</title></rect>)",
                        std::min(across, down) > 4 ? 1 : 0, escaped(caption.tip)));
    if (down >= 14 && across >= letter * static_cast<double>(caption.name.size()) + 6)
        svg += R"(<g fill="white" pointer-events="none">)" +
               svg_text(area.x0 + across / 2, area.y0 + down / 2 + 4, "middle", caption.name) +
               "</g>";
    return svg;
}

std::string legend(std::uint32_t tasks, bool is_shaded) {
    std::string svg = svg_text(left, 24, "start", counted(tasks, "task"));
    double x = left + 160;
    for (std::size_t state = 0; state <= colours.size(); ++state) {
        const std::string_view words = state == colours.size() ? "idle core"
                                       : state == 0 && is_shaded
                                           ? "busy (darker is busier)"
                                           : journal::name_of(wire::TaskState(state));
        svg += box(x, 14, 12, 12, state < colours.size() ? colours[state] : idle) +
               svg_text(x + 17, 24, "start", words);
        x += 40 + letter * static_cast<double>(words.size());
    }
    return svg;
}

} // namespace

void TaskChart::add(const wire::TaskRecord& task) {
    if (task.slots.empty() || task.state == wire::TaskState::refused)
        return;
    for (const wire::UsedSlot& slot : task.slots)
        for (const IdSet cpus = IdSet::parse(slot.cpus); const auto [first, last] : cpus.ranges())
            bars_[slot.node].push_back({{task.start, task.end},
                                        static_cast<std::int32_t>(first),
                                        static_cast<std::int32_t>(last),
                                        task.state,
                                        tasks_});
    if (++tasks_ <= most_bars)
        captions_.push_back(
            {task.name, fmt::format("{}: {}: {}", task.name, printable(task.command),
                                    journal::account_of(task))});
}

std::string TaskChart::svg(const NodeTimeline& nodes) const {
    std::vector<NodeRows> rows = rows_for(bars_, nodes);
    double row_count = 0;
    for (const NodeRows& node : rows)
        row_count += static_cast<double>(node.count);
    const double row = std::min(tallest_row, tallest / std::max(row_count, 1.0));
    const double gap = rows.size() <= 40 ? 2 * cell : 0;
    double bottom = top;
    for (NodeRows& node : rows)
        bottom = (node.y = bottom) + row * static_cast<double>(node.count) + gap;

    const TimeAxis axis{nodes.runs().empty() ? std::vector{Span{}} : nodes.runs()};
    std::string drawing;
    double last_label = 0;
    for (const NodeRows& node : rows) {
        const double down = row * static_cast<double>(node.count);
        if (const double y = node.y + down / 2 + 4; y > last_label + 13)
            drawing += svg_text(left - 8, last_label = y, "end", first_bytes(node.name, 12));
        if (const auto stays = nodes.stays().find(node.name); stays != nodes.stays().end())
            for (const auto& [span, cores] : stays->second)
                drawing += box(axis.x_of(span.from), node.y,
                               axis.x_of(span.to) - axis.x_of(span.from), down, idle);
    }

    const bool is_shaded = tasks_ > most_bars;
    Shade shade{bottom - top};
    std::set<std::tuple<wire::TaskState, long, long>> marks;
    for (const NodeRows& node : rows) {
        const auto own = bars_.find(node.name);
        for (const Bar& bar :
             own != bars_.end() ? std::span{own->second} : std::span<const Bar>{}) {
            const Area area{axis.x_of(bar.span.from), axis.x_of(bar.span.to),
                            node.y + row * node.rows_before(bar.first_cpu),
                            node.y + row * (node.rows_before(bar.last_cpu) + 1)};
            if (!is_shaded)
                drawing += bar_with(captions_[bar.task], area, colours.at(std::size_t(bar.state)));
            else if (shade.add(area); bar.state != wire::TaskState::succeeded)
                marks.emplace(bar.state, std::lround(area.x1 / cell),
                              std::lround((area.y0 + area.y1) / 2 / cell));
        }
    }
    if (is_shaded)
        drawing += shade.draw();
    for (const auto& [state, x, y] : marks)
        drawing += box(cell * static_cast<double>(x - 1), cell * static_cast<double>(y - 1),
                       2 * cell, 2 * cell, colours.at(std::size_t(state)),
                       R"( stroke="white" stroke-width="0.7"/>)");
    return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1:.0f}" )"
                       R"(font-family="sans-serif" font-size="12">)"
                       "\n"
                       R"(<rect width="{0}" height="{1:.0f}" fill="white"/>)"
                       "\n{2}{3}{4}</svg>\n",
                       left + width + 30, bottom + 50, legend(tasks_, is_shaded), drawing,
                       axis.draw(bottom));
}

} // namespace allot::cli
