#pragma once

#include "matcher/graph/switch_links.hpp"
#include "tools/cli/show/usage.hpp"

// What `allot show` draws, as tables. The terminal, SVG and JSON each present the same ones.

namespace allot::cli {

/// The characters that are shown of each of a Field's names.
inline constexpr std::size_t longest_list = 26;

enum class State { free, partly_held, held, drained, down };

struct Status {
    State state = State::free;
    HolderId holder = nobody; ///< of what is held

    auto operator<=>(const Status&) const = default;
};

/// A vertex, or in the map a few neighbouring hosts.
struct Cell {
    std::string name;
    std::int64_t id = -1;
    Status status;
    char letter = '.';
    PartId part = 0;
    Amount shared = 0; ///< of a GPU: the millionths of it that are held as shares
};

/// How an amount divides, as a pool does or all cores of the cluster.
struct Gauge {
    TypeId type = 0;
    std::map<Status, Amount> shares;

    Amount total() const;
    Amount amount(State state) const;
};

/// An entry in a row. It has at most one of these.
struct Field {
    std::vector<Cell> cells;
    std::optional<Gauge> gauge;
    Properties properties;          ///< of the row itself
    std::vector<std::string> names; ///< host lists
    std::string text;
};

struct Row {
    std::string label;
    std::vector<Field> fields; ///< for each column
};

struct KeyEntry {
    Status status;
    std::string letters; ///< "a-d"
    std::string meaning;
};

struct Panel {
    enum class Subject {
        cluster, ///< a gauge for each type
        map,     ///< a cell for each host
        summary, ///< locations of one kind, with a gauge for each type in them all
        detail,  ///< locations that are used alike, with the parts of any one of them
        links,   ///< a row for like links or feeds
    };

    Subject subject = Subject::detail;
    std::string title; ///< of locations: their host list, however long
    std::string caption;
    std::vector<LocationId> locations;
    std::vector<std::string> columns;
    std::vector<Row> rows;
    std::vector<KeyEntry> key;

    /// Whether its rows have several fields.
    bool is_table() const { return subject == Subject::detail || subject == Subject::links; }
    /// Whether its gauges are the whole point, and have something to show.
    bool has_bars() const;
};

struct FeedUse {
    Feed feed;
    Gauge gauge;
};

struct Picture {
    std::shared_ptr<const Cluster> cluster;
    std::vector<std::string> holders;
    std::vector<Panel> panels;
    std::string footnote; ///< says what was left out
    // What the panels of links are folded from.
    std::vector<LinkBundle> network;
    std::vector<FeedUse> feeds;
};

/// `letter` is that of a Mark.
char letter_of(Status status, std::uint32_t letter = 0);

/// "256 GiB", or once any is taken, "192 GiB of 256 GiB free".
std::string describe(const Cluster& cluster, const Gauge& gauge);

/// Users' text as one line that is safe for a terminal, cut to `width` characters.
std::string clipped(std::string_view text, std::size_t width);
std::size_t width_of(std::string_view text);
/// What comes before the first digit of a name.
std::string_view stem_of(std::string_view name);
/// Each clipped, to be set in lines.
std::vector<std::string> words_of(std::string_view caption);

std::string to_terminal(const Picture& picture, bool colour);
std::string to_svg(const Picture& picture);
std::string to_json(const Picture& picture);

} // namespace allot::cli
