#include "attrs/table.hpp"
#include "matcher/text/words.hpp"
#include "test/e2e/requests/grants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

// The tables of the manual that `make tables` does not write, checked against the code.

namespace allot::test {
namespace {

using namespace attrs;

using Row = std::vector<std::string>;

/// The rows of every table on the page whose column `column` has this heading, without backquotes.
std::vector<Row> rows_under(const std::string& page, std::size_t column, std::string_view heading) {
    std::string text = contents(source_path(page));
    std::erase(text, '`');
    std::vector<Row> rows;
    bool inside = false;
    for (const std::string_view line : split(text, '\n')) {
        const std::vector<std::string_view> cells = split(line, '|');
        if (!line.starts_with('|'))
            inside = false;
        else if (!inside)
            inside = cells.size() > column + 1 && cells[column + 1] == heading;
        else if (cells[1] != "---")
            rows.emplace_back(cells.begin() + 1, cells.end() - 1);
    }
    ck_assert_msg(!rows.empty(), "%s has no such table", page.c_str());
    return rows;
}

std::string lines(const std::multiset<std::string>& sorted) {
    std::string text;
    for (const std::string& line : sorted)
        text += line + '\n';
    return text;
}

TEST(the_reference_has_exactly_the_queries_and_answers) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    std::multiset<std::string> documented;
    for (const Row& cells : rows_under("docs/reference.md", 0, "query"))
        documented.insert(cells[1]);
    const std::string supported = client.ask(PMIX_QUERY_SUPPORTED_KEYS);
    const std::vector<std::string_view> keys = split(supported, ',');
    ASSERT_TEXT(lines(documented), lines({keys.begin(), keys.end()}));

    const Reply grant = client.allocate({{PMIX_NUM_SLOTS, 1}, {PMIX_ALLOC_REQ_ID, "mine"}});
    const std::vector<Row> answers = rows_under("docs/reference.md", 0, "key");
    ck_assert_uint_eq(answers.size(), grant.infos.size());
    for (const Row& cells : answers) {
        const auto attribute = std::ranges::find(attribute_table(), cells[0], &Attribute::name);
        ck_assert_msg(attribute != attribute_table().end() && grant.find(attribute->key), "%s",
                      cells[0].c_str());
    }
}

TEST(the_reference_has_the_codes_of_the_events) {
    std::string documented;
    for (const Row& cells : rows_under("docs/reference.md", 0, "event"))
        documented += cells[1] + ' ';
    ASSERT_TEXT(documented,
                fmt::format("{} {} {} {} {} {} {} {} {} ", ALLOT_EVENT_WARNING, ALLOT_EVENT_EXPIRED,
                            ALLOT_EVENT_STOP_STEP, ALLOT_EVENT_WAITING, ALLOT_EVENT_PREEMPTED,
                            ALLOT_EVENT_SHRINK, ALLOT_EVENT_OFFER, ALLOT_EVENT_NODES_LOST,
                            ALLOT_EVENT_DECIDED));
}

TEST(every_translation_is_granted) {
    const Daemon daemon(contents(source_path("examples/clusters/properties.yaml")));
    for (const Row& cells : rows_under("docs/translation.md", 1, "allot alloc")) {
        Launch launch = daemon.launch("allot", {});
        launch.command = {"sh", "-c", "\"$0\" alloc --dry-run " + cells[1], launch.command[0]};
        const Finished finished = Process(launch).wait();
        ASSERT_CONTAINS(cells[1] + ": " + finished.out + finished.err, ": would be granted");
    }
}

} // namespace
} // namespace allot::test
