// The tables of docs/reference.md and docs/commands.md.

#include "attrs/table.hpp"
#include "matcher/text/words.hpp"
#include "plugin/query/queries.hpp"
#include "test/docs/sections.hpp"
#include "tools/client/flags.hpp"
#include "tools/command/scheduler_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace allot::test {
namespace {

using namespace attrs;

using Cells = std::vector<std::string_view>;

std::string row(const Cells& cells) {
    std::string line = "|";
    for (const std::string_view cell : cells)
        line += cell.empty() ? " |" : fmt::format(" {} |", cell);
    return line + '\n';
}

std::string heading(const Cells& cells) {
    return row(cells) + row(Cells(cells.size(), "---"));
}

std::string code(std::string_view text) {
    return fmt::format("`{}`", text);
}

std::string table_of_directives() {
    std::string text = heading({"", "directive", "number", "what it does"});
    for (const DirectiveRow& one : directive_table())
        text += row({one.letter, code(one.macro), std::to_string(one.number), one.meaning});
    return text;
}

std::string letters_of(const Attribute& attribute) {
    std::string letters;
    for (const DirectiveRow& one : directive_table())
        if (attribute.directives.contains(one.directive))
            letters += one.letter;
    return letters;
}

std::string places_of(const Attribute& attribute) {
    std::vector<std::string_view> names;
    for (const auto& [place, name] :
         {std::pair{Place::nodes, "nodes"}, {Place::slot, "slot"}, {Place::fabric, "fabric"}})
        if (attribute.places.contains(place))
            names.emplace_back(name);
    return fmt::to_string(fmt::join(names, ", "));
}

std::string names_of(const Attribute& attribute) {
    return attribute.key == attribute.name
               ? code(attribute.key)
               : fmt::format("`{}` (`{}`)", attribute.name, attribute.key);
}

/// A table has the column "also in" only if something would stand in it.
std::string table_of_attributes(Topic topic) {
    const bool nests = std::ranges::any_of(attribute_table(), [&](const Attribute& one) {
        return one.topic == topic && !places_of(one).empty();
    });
    const auto shown = [&](Cells cells) {
        if (!nests)
            cells.erase(cells.end() - 2);
        return cells;
    };
    std::string text = heading(shown({"attribute (key)", "type", "for", "also in", "meaning"}));
    for (const Attribute& one : attribute_table())
        if (one.topic == topic)
            text += row(shown(
                {names_of(one), one.type.name, letters_of(one), places_of(one), one.meaning}));
    return text;
}

std::string table_of_types() {
    std::string text = heading({"type", "accepts"});
    for (const ValueType& type : types::all)
        text += row({type.name, type.accepts});
    return text;
}

std::string table_of_queries() {
    std::string text = heading({"query", "key", "qualifiers", "answer"});
    for (const plugin::QueryRow& query : plugin::query_table())
        text += row({query.name, code(query.key), query.takes, query.gives});
    return text;
}

std::string table_of_options() {
    cli::RequestFlags flags;
    std::string text = heading({"option", "meaning"});
    for (const cli::Option& option :
         cli::all_options({flags.resource_options(), flags.order_options(), flags.yield_options(),
                           flags.wait_options(), flags.allocation_options()})) {
        const std::string names = fmt::to_string(fmt::join(split(option.names, ','), "`, `"));
        text += row({code(trim(names + ' ' + option.value)), option.help});
    }
    return text;
}

} // namespace

std::vector<Section> manual_sections() {
    const std::string reference = "docs/reference.md";
    return {{reference, "directives", table_of_directives()},
            {reference, "nodes", table_of_attributes(Topic::nodes)},
            {reference, "slots", table_of_attributes(Topic::slots)},
            {reference, "storage", table_of_attributes(Topic::storage)},
            {reference, "shapes", table_of_attributes(Topic::shapes)},
            {reference, "time", table_of_attributes(Topic::time)},
            {reference, "identity", table_of_attributes(Topic::identity)},
            {reference, "steps", table_of_attributes(Topic::steps)},
            {reference, "types", table_of_types()},
            {reference, "queries", table_of_queries()},
            {"docs/commands.md", "options", table_of_options()}};
}

} // namespace allot::test
