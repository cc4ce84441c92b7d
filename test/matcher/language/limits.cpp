#include "matcher/text/limits.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/hostfile.hpp"
#include "matcher/text/hostlist.hpp"
#include "test/matcher/language/rows.hpp"

#include <fmt/core.h>

using namespace allot;
using namespace allot::test;

namespace {

std::string times(std::size_t count, std::string_view piece) {
    std::string text;
    while (count-- > 0)
        text += piece;
    return text;
}

std::string nested(int depth, std::string_view inside = "1") {
    return times(depth, "[") + std::string(inside) + times(depth, "]");
}

/// Each line stands for ten of the line before.
std::string alias_bomb(std::string_view seed, int lines) {
    std::string text = fmt::format("- &a0 {}\n", seed);
    for (int line = 1; line <= lines; ++line)
        text += fmt::format("- &a{} [{}]\n", line, times(10, fmt::format("*a{},", line - 1)));
    return text;
}

std::string siblings(std::size_t count, std::string_view more = "") {
    std::string list = times(count, fmt::format(R"({{"type":"core","count":1{}}},)", more));
    list.pop_back();
    return R"({"resources":[)" + list + "]}";
}

void document(const std::string& text) {
    const Document read(text, "f");
}

void jobspec(const std::string& text) {
    parse_jobspec(text, "f");
}

struct Excess {
    void (*attempt)();
    std::string_view expected;
};

const Excess excesses[] = {
    {[] { expand_hostlist("n[0-1000000]"); }, "1000000 names"},
    {[] { expand_hostlist("n[0-9007199254740992]"); }, "1000000 names"},
    {[] { expand_hostlist(times(64, "[0-1]")); }, "1000000 names"},
    {[] { expand_hostlist(times(1000, "n[1-999999],")); }, "1000000 names"},
    {[] { expand_hostlist(times(200, "n") + "[1-999999]"); }, "16777216 bytes once expanded"},
    {[] { expand_hostlist(times(256, "n")); }, "255 bytes in a name"},
    {[] { expand_hostlist(times(1000, "[1]")); }, "255 bytes in a name"},
    {[] { IdSet::parse(times(limits::list_entries, "1,") + "1"); }, "1000000 entries"},
    {[] { parse_hostfile(times(2000, "n[1-999]\n"), "f"); }, "1000000 names"},
    {[] { parse_constraint(times(100'000, "(")); }, "128 levels"},
    {[] { parse_constraint(times(120, "(") + times(10'000, "a ") + times(120, ")")); },
     "1000000 terms"},
    {[] { document(nested(limits::nesting + 1)); }, "128 levels"},
    {[] { document(nested(100'000)); }, "128 levels"},
    {[] { document(times(100'000, "- ")); }, "128 levels"},
    {[] { document("a: &a " + nested(100) + "\nb: " + nested(100, "*a")); }, "128 levels"},
    {[] { document(alias_bomb("x", 30)); }, "1000000 values"},
    {[] { document(alias_bomb(times(100'000, "x"), 3)); }, "1000000 values or 16777216 bytes"},
    {[] { document("- [" + times(2'000'000, "x") + "]"); }, "1048576 bytes; use block style"},
    {[] { document(std::string(limits::yaml_bytes + 1, '#')); }, "16777216 bytes"},
    {[] { document("[" + times(limits::document_values, "[],") + "1]"); }, "4000000 values"},
    {[] { jobspec(std::string(limits::text_bytes + 1, ' ')); }, "33554432 bytes"},
    {[] { jobspec(siblings(limits::requests + 1)); }, "250000 requests"},
    {[] { jobspec(siblings(2000, R"(,"constraints":"host:n[1-999]")")); }, "1000000 terms"},
    {[] { jobspec(siblings(1, R"(,"label":")" + times(256, "x") + '"')); }, "255 bytes"},
};

TEST_ROWS(input_past_a_limit_is_refused, std::size(excesses)) {
    const std::string message = outcome([row] { return excesses[row].attempt(), std::string(); });
    ASSERT_CONTAINS(message, fmt::format("past the limit of {}", excesses[row].expected));
}

TEST(large_input_within_the_limits_is_read) {
    ck_assert_uint_eq(expand_hostlist("n[1-1000000]").size(), limits::list_entries);
    ck_assert_uint_eq(parse_jobspec(siblings(100'000), "f").resources.size(), 100'000);
    ck_assert(Document(nested(limits::nesting), "json").root().is_list());
    ck_assert(Document(nested(limits::nesting, "x"), "yaml").root().is_list());
    ASSERT_TEXT(to_text(parse_constraint(times(100'000, "not ") + "a")), "a");
}

TEST(yaml_may_be_longer_than_its_lookahead) {
    const std::string text = times(2000, "- " + times(1000, "x") + "\n");
    ck_assert_uint_eq(Document(text, "f").root().items().size(), 2000);
}

} // namespace
