#include "matcher/text/words.hpp"
#include "tools/cli/show/drawing.hpp"
#include "tools/cli/show/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace allot::cli {
namespace {

// Lengths are in pixels. The font is monospaced, so that the width of a text is known.
constexpr double margin = 20;
constexpr double font_size = 12;
constexpr double character = 0.61 * font_size;
constexpr double line_height = 24;
constexpr double box = 20;
constexpr double cell_gap = 2;
constexpr double column_gap = 18;
constexpr double text_width = 820;
constexpr std::size_t longest_label = 28;

constexpr std::string_view dark = "#1f2328";
constexpr std::string_view grey = "#636c76";

struct Colours {
    std::string_view fill;
    std::string_view text;
};

/// Holders get colours that stay distinct to the colour-blind.
Colours colours_of(Status status) {
    constexpr std::array<Colours, 7> by_holder{{{"#0072b2", "#fff"},
                                                {"#e69f00", dark},
                                                {"#009e73", "#fff"},
                                                {"#cc79a7", dark},
                                                {"#56b4e9", dark},
                                                {"#7a5195", "#fff"},
                                                {"#8c6d31", "#fff"}}};
    constexpr std::array<Colours, 5> by_state{{{"#e6eaef", grey},
                                               {"#a5afba", dark},
                                               {"#4c5661", "#fff"},
                                               {"#f0e442", dark},
                                               {"#cf222e", "#fff"}}};
    return status.holder >= 0 ? by_holder[status.holder % by_holder.size()]
                              : by_state[static_cast<int>(status.state)];
}

double length_of(std::string_view text) {
    return character * static_cast<double>(width_of(text));
}

/// Elements, drawn from the origin, and the room that they take.
struct Drawing {
    std::string svg;
    double width = 0;
    double height = 0;

    void reach(double x, double y) {
        width = std::max(width, x);
        height = std::max(height, y);
    }

    void add(double x, double y, const Drawing& other) {
        if (other.svg.empty())
            return;
        svg += fmt::format("<g transform=\"translate({:.0f} {:.0f})\">\n{}</g>\n", x, y, other.svg);
        reach(x + other.width, y + other.height);
    }

    void text(double x, double y, std::string_view words, std::string_view fill,
              std::string_view style = "") {
        svg += fmt::format("<text x=\"{:.1f}\" y=\"{:.0f}\" fill=\"{}\"{}>{}</text>\n", x, y + 14,
                           fill, style, escaped(words));
        reach(x + length_of(words), y + line_height);
    }

    void rectangle(double x, double y, double across, double down, Status status,
                   std::string_view tip) {
        svg +=
            fmt::format(R"(<rect x="{:.1f}" y="{:.0f}" width="{:.1f}" height="{:.0f}" fill="{}")",
                        x, y, across, down, colours_of(status).fill);
        svg += tip.empty() ? "/>\n"
                           : fmt::format(" rx=\"3\"><title>{}</title></rect>\n", escaped(tip));
        reach(x + across, y + down + cell_gap);
    }

    void tile(double x, double y, double across, std::string_view words, Status status,
              std::string_view tip) {
        rectangle(x, y, across, box, status, tip);
        svg += fmt::format("<text x=\"{:.1f}\" y=\"{:.0f}\" fill=\"{}\" font-size=\"10\" "
                           "text-anchor=\"middle\">{}</text>\n",
                           x + across / 2, y + 14, colours_of(status).text, escaped(words));
    }
};

/// Cores are many, so each shows only its number or its holder's letter. Devices have room for
/// both.
Drawing draw_parts(const std::vector<Cell>& cells, bool are_cpus) {
    const std::size_t most = are_cpus ? 32 : 6;
    const std::size_t lines = (cells.size() + most - 1) / most;
    double across = are_cpus ? box : length_of("gpu00") + 2 * character;
    for (const Cell& cell : cells)
        if (!are_cpus)
            across = std::max(across, length_of(clipped(cell.name, 12)) + 2 * character);
    Drawing drawing;
    for (std::size_t at = 0; at < cells.size(); ++at) {
        const Cell& cell = cells[at];
        const bool is_free = cell.status.state == State::free;
        std::string words = is_free ? std::to_string(cell.id) : std::string{cell.letter};
        if (!are_cpus)
            words =
                is_free ? clipped(cell.name, 12) : clipped(cell.name, 12).append(" ").append(words);
        const std::size_t in_line = (cells.size() + lines - 1) / lines;
        const std::size_t row = at / in_line;
        drawing.tile((across + cell_gap) * (at % in_line), (box + cell_gap) * row, across, words,
                     cell.status, cell.name);
    }
    return drawing;
}

Drawing draw_names(const std::vector<std::string>& names) {
    constexpr std::size_t in_line = 8;
    double across = 0;
    for (const std::string& name : names)
        across = std::max(across, length_of(clipped(name, longest_list)) + character);
    Drawing drawing;
    for (std::size_t at = 0; at < names.size(); ++at) {
        const std::size_t row = at / in_line;
        drawing.tile((across + cell_gap) * (at % in_line), (box + cell_gap) * row, across,
                     clipped(names[at], longest_list), {}, names[at]);
    }
    return drawing;
}

Drawing draw_map_line(const std::vector<Cell>& cells) {
    constexpr double across = 10;
    Drawing drawing;
    for (std::size_t at = 0; at < cells.size(); ++at)
        drawing.rectangle((across + cell_gap) * at, 2, across, box - 4, cells[at].status,
                          cells[at].name);
    return drawing;
}

Drawing draw_gauge(const Cluster& cluster, const Gauge& gauge, double length) {
    Drawing drawing;
    drawing.rectangle(0, 4, length, box - 8, {}, "");
    const auto total = static_cast<double>(gauge.total());
    // Slivers of many holders would only blur.
    const bool by_holder = gauge.shares.size() <= 16;
    std::map<Status, Amount> shares;
    for (const auto& [status, amount] : gauge.shares)
        if (status.state != State::free)
            shares[by_holder ? status : Status{status.state}] += amount;
    double x = 0;
    for (const auto& [status, amount] : shares) {
        const double share = length * static_cast<double>(amount) / total;
        drawing.rectangle(std::min(x, length - 1), 4, std::max(share, 1.0), box - 8, status, "");
        x += share;
    }
    drawing.text(length + character, 0, describe(cluster, gauge), grey);
    return drawing;
}

Drawing draw_label(std::string_view label, std::string_view fill) {
    Drawing drawing;
    if (!label.empty())
        drawing.text(0, 0, clipped(label, longest_label), fill);
    drawing.height = std::min(drawing.height, box);
    return drawing;
}

Drawing draw_field(const Cluster& cluster, const Panel& panel, const Field& field,
                   std::string_view column) {
    if (field.gauge && panel.is_table())
        return draw_gauge(cluster, *field.gauge, 48);
    if (field.gauge)
        return panel.has_bars() ? draw_gauge(cluster, *field.gauge, 320)
                                : draw_label(describe(cluster, *field.gauge), grey);
    if (!field.properties.empty()) {
        Drawing drawing;
        drawing.text(0, 0, joined(field.properties, " "), grey);
        return drawing;
    }
    if (panel.subject == Panel::Subject::links)
        return field.names.empty() ? draw_label(field.text, grey) : draw_names(field.names);
    if (panel.subject == Panel::Subject::map)
        return draw_map_line(field.cells);
    return draw_parts(field.cells, column == "core" || column == "hwthread");
}

Drawing draw_table(const Cluster& cluster, const Panel& panel) {
    std::vector<std::vector<Drawing>> table(1, std::vector<Drawing>(1));
    for (const std::string& column : panel.columns)
        table[0].push_back(draw_label(column, grey));
    for (const Row& row : panel.rows) {
        table.push_back({draw_label(row.label, dark)});
        for (std::size_t column = 0; column < row.fields.size(); ++column)
            table.back().push_back(
                draw_field(cluster, panel, row.fields[column], panel.columns[column]));
    }
    std::vector<double> widths(panel.columns.size() + 1);
    for (const std::vector<Drawing>& row : table)
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].width);

    Drawing drawing;
    for (const std::vector<Drawing>& row : table) {
        const double y = drawing.height + (panel.is_table() ? cell_gap : 0);
        double x = 0;
        for (std::size_t column = 0; column < row.size(); ++column) {
            drawing.add(x, y, row[column]);
            x += widths[column] > 0 ? widths[column] + column_gap : 0;
        }
    }
    return drawing;
}

Drawing draw_heading(const Panel& panel) {
    Drawing drawing;
    drawing.text(0, 0, clipped(panel.title, 60), dark, " font-weight=\"bold\"");
    double x = drawing.width + 2 * character;
    double y = 0;
    std::string words;
    for (const std::string& word : words_of(panel.caption)) {
        if (x + length_of(words + word) > text_width) {
            drawing.text(std::exchange(x, 0), y, std::exchange(words, ""), grey);
            y += 18;
        }
        words += words.empty() ? word : " " + word;
    }
    drawing.text(x, y, words, grey);
    return drawing;
}

Drawing draw_key(const Panel& panel) {
    Drawing drawing;
    double x = 0;
    double y = 0;
    for (const KeyEntry& entry : panel.key) {
        const std::string letters = panel.subject == Panel::Subject::map ? "" : entry.letters;
        const std::string meaning = clipped(entry.meaning, 48);
        const double across = std::max(box, length_of(letters) + character);
        if (x + across + length_of(meaning) > text_width) {
            x = 0;
            y += line_height;
        }
        drawing.tile(x, y, across, letters, entry.status, meaning);
        drawing.text(x + across + character, y, meaning, grey);
        x += across + length_of(meaning) + character + column_gap;
    }
    return drawing;
}

} // namespace

std::string to_svg(const Picture& picture) {
    Drawing page;
    page.reach(margin, 0);
    std::vector<double> rules;
    for (const Panel& panel : picture.panels) {
        if (page.height > 0)
            rules.push_back(page.height + 8);
        page.add(margin, page.height + 16, draw_heading(panel));
        page.add(margin, page.height, draw_table(*picture.cluster, panel));
        page.add(margin, page.height + 8, draw_key(panel));
    }
    if (!picture.footnote.empty())
        page.text(margin, page.height + 16, picture.footnote, grey);
    for (const double y : rules)
        page.svg += fmt::format("<path d=\"M{} {}.5H{:.0f}\" stroke=\"#d8dee4\"/>\n", margin, y,
                                page.width);
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
        "viewBox=\"0 0 {0:.0f} {1:.0f}\" font-size=\"{2}\" "
        "font-family=\"'DejaVu Sans Mono', Menlo, Consolas, monospace\">\n"
        "<rect width=\"100%\" height=\"100%\" rx=\"6\" fill=\"#fff\"/>\n{3}</svg>\n",
        page.width + margin, page.height + 12, font_size, page.svg);
}

} // namespace allot::cli
