#include "matcher/text/words.hpp"
#include "tools/cli/show/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace allot::cli {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t label_width = 28;
constexpr std::size_t cells_in_line = 32;
constexpr std::size_t cells_in_map_line = 64;
constexpr std::size_t bar_width = 40;
/// In characters.
constexpr std::size_t names_width = 54;

/// Text and its width on the screen, which escape sequences do not add to.
struct Run {
    std::string text;
    std::size_t width = 0;

    void operator+=(const Run& more) {
        text += more.text;
        width += more.width;
    }
    void pad_to(std::size_t wanted) {
        if (wanted > width)
            *this += {std::string(wanted - width, ' '), wanted - width};
    }
};

Run plain(const std::string& text) {
    return {text, width_of(text)};
}

std::string_view style_of(Status status) {
    constexpr std::array by_holder{"32", "34", "35", "36", "92", "94", "95", "96"};
    constexpr std::array by_state{"2", "0", "0", "33", "31"};
    return status.holder >= 0 ? by_holder[status.holder % by_holder.size()]
                              : by_state[static_cast<int>(status.state)];
}

class Terminal {
public:
    Terminal(const Picture& picture, bool colour) : picture_(picture), colour_(colour) {}

    std::string draw() && {
        for (const Panel& panel : picture_.panels) {
            if (!out_.empty())
                out_ += '\n';
            draw_heading(panel);
            draw_table(panel);
            draw_key(panel);
        }
        if (!picture_.footnote.empty())
            out_ += '\n' + picture_.footnote + '\n';
        return std::move(out_);
    }

private:
    using Lines = std::vector<Run>;

    Run styled(const std::string& text, std::string_view style) const {
        return {colour_ ? fmt::format("\033[{}m{}\033[0m", style, text) : text, width_of(text)};
    }

    void print(const Run& line) {
        out_.append(line.text, 0, line.text.find_last_not_of(' ') + 1) += '\n';
    }

    /// Goes on to further lines, indented, as they fill.
    void print_flowing(Run line, const Lines& pieces, const std::string& gap) {
        for (const Run& piece : pieces) {
            if (line.width + piece.width > line_width)
                print(std::exchange(line, plain("  ")));
            line += piece;
            line += plain(gap);
        }
        print(line);
    }

    void draw_heading(const Panel& panel) {
        Run title = styled(clipped(panel.title, 60), "1");
        title += plain("  ");
        Lines words;
        for (const std::string& word : words_of(panel.caption))
            words.push_back(plain(word));
        print_flowing(title, words, " ");
    }

    void draw_key(const Panel& panel) {
        Lines entries;
        for (const KeyEntry& entry : panel.key) {
            entries.push_back(styled(entry.letters, style_of(entry.status)));
            entries.back() += plain(" " + clipped(entry.meaning, 48));
        }
        if (!entries.empty())
            print_flowing(plain("  "), entries, "   ");
    }

    /// Whatever is there at all gets a character.
    Run bar(const Gauge& gauge) const {
        std::string letters;
        for (const State state : {State::held, State::drained, State::down, State::free})
            if (const auto amount = static_cast<double>(gauge.amount(state)); amount > 0)
                letters.append(std::max(1L, std::lround(amount / gauge.total() * bar_width)),
                               letter_of({state}));
        while (letters.size() > bar_width)
            letters.erase(std::ranges::adjacent_find(letters));
        letters.resize(bar_width, letters.empty() ? ' ' : letters.back());
        return plain(letters + "  ");
    }

    Lines lines_of(const Field& field, const Panel& panel) const {
        Lines lines;
        const std::size_t length =
            panel.subject == Panel::Subject::map ? cells_in_map_line : cells_in_line;
        for (std::size_t at = 0; at < field.cells.size(); ++at) {
            lines.resize(at / length + 1);
            lines.back() += styled({field.cells[at].letter}, style_of(field.cells[at].status));
        }
        if (!field.properties.empty())
            lines.push_back(plain(clipped(joined(field.properties, " "), 48)));
        if (!field.text.empty())
            lines.push_back(plain(field.text));
        for (const std::string& list : field.names) {
            const Run name = plain(clipped(list, longest_list));
            if (lines.empty() || lines.back().width + name.width > names_width)
                lines.emplace_back();
            else
                lines.back() += plain(" ");
            lines.back() += name;
        }
        if (field.gauge) {
            lines.push_back(panel.has_bars() ? bar(*field.gauge) : Run{});
            lines.back() += plain(describe(*picture_.cluster, *field.gauge));
        }
        return lines;
    }

    void draw_table(const Panel& panel) {
        std::vector<std::vector<Lines>> table;
        if (!panel.columns.empty() && !panel.columns[0].empty()) {
            table.emplace_back(1);
            for (const std::string& column : panel.columns)
                table.back().push_back({styled(clipped(column, label_width), "4")});
        }
        for (const Row& row : panel.rows) {
            table.push_back({{plain(clipped(row.label, label_width))}});
            for (const Field& field : row.fields)
                table.back().push_back(lines_of(field, panel));
        }
        std::vector<std::size_t> widths(panel.columns.size() + 1);
        for (const std::vector<Lines>& row : table)
            for (std::size_t column = 0; column < row.size(); ++column)
                for (const Run& line : row[column])
                    widths[column] = std::max(widths[column], line.width);
        for (const std::vector<Lines>& row : table)
            draw_row(row, widths);
    }

    void draw_row(const std::vector<Lines>& row, const std::vector<std::size_t>& widths) {
        for (std::size_t at = 0; at < std::ranges::max(row, {}, &Lines::size).size(); ++at) {
            Run line;
            std::size_t start = 2;
            for (std::size_t column = 0; column < row.size(); ++column) {
                line.pad_to(start);
                if (at < row[column].size())
                    line += row[column][at];
                start += widths[column] > 0 ? widths[column] + 2 : 0;
            }
            print(line);
        }
    }

    const Picture& picture_;
    bool colour_;
    std::string out_;
};

} // namespace

std::string to_terminal(const Picture& picture, bool colour) {
    return Terminal(picture, colour).draw();
}

} // namespace allot::cli
