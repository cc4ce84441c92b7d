#include "matcher/jobspec/constraint.hpp"
#include "matcher/jobspec/count.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"
#include "test/matcher/language/rows.hpp"

#include <fmt/core.h>

using namespace allot;
using namespace allot::test;

namespace {

const Row sizes[] = {
    {"0", "0 = 0 B"},
    {"512", "536870912 = 512 MiB"},
    {"1.5 TB", "1649267441664 = 1.5 TiB"},
    {" 2gib\r\n", "2147483648 = 2 GiB"},
    {"1023K", "1047552 = 1023 KiB"},
    {"1e3 B", "1000 = 1000 B"},
    {"0.1 KB", "103 = 103 B"},
    {"9007199254740993 B", "9007199254740993 = 8 PiB"},
    {"5000 PB", "!past the limit"},
    {"4 GiG", "!unknown unit 'GiG'"},
    {"1,5 TB", "!not '1,5 TB'"},
    {"-1 GB", "!not '-1 GB'"},
    {"GB", "!expected a size"},
};

TEST_ROWS(sizes_are_read_and_written, std::size(sizes)) {
    check_row(sizes[row], [](auto text) {
        const Amount bytes = parse_bytes(text, mebibyte);
        return fmt::format("{} = {}", bytes, format_bytes(bytes));
    });
}

const Row term_durations[] = {
    {"90", "90 = 1m30s"},
    {"2:05", "125 = 2m5s"},
    {"1:00:00", "3600 = 1h"},
    {"2:0:0:0", "172800 = 2d"},
    {"1:1:1:1:1", "2682061 = 31d1h1m1s"},
    {"90s", "90 = 1m30s"},
    {" 1.5 H\r\n", "5400 = 1h30m"},
    {"1d 2h3m", "93780 = 1d2h3m"},
    {"250ms", "0.25 = 0s"},
    {"inf", "0 = 0s"},
    {"", "!expected a time"},
    {"1:", "!not '1:'"},
    {"1::1", "!expected a time"},
    {"1:1:1:1:1:1", "!expected a time"},
    {"-5", "!expected a time"},
    {"nan", "!expected a time"},
    {"1h30", "!expected a time"},
    {"1m1h", "!expected a time"},
    {"1-00:00", "86400 = 1d"},
    {"40000d", "!past the limit"},
};

TEST_ROWS(jobspec_durations_are_read_and_written, std::size(term_durations)) {
    check_row(term_durations[row], [](auto text) {
        const double seconds = parse_duration(text);
        return fmt::format("{:.10g} = {}", seconds, format_duration(seconds));
    });
}

const Row suggestions[] = {
    {"cores", "; did you mean 'core'?"},
    {"ndoe", "; did you mean 'node'?"},
    {"GPU", "; did you mean 'gpu'?"},
    {"memroy", "; did you mean 'memory'?"},
    {"hwthrd", "; did you mean 'hwthread'?"},
    {"fpga", ""},
    {"", ""},
};

TEST_ROWS(the_nearest_name_is_suggested, std::size(suggestions)) {
    const std::string_view names[] = {"node", "core", "gpu", "memory", "hwthread"};
    check_row(suggestions[row], [&](auto word) { return suggestion(word, names); });
}

TEST(quoted_text_is_short_and_harmless) {
    ASSERT_TEXT(quote("a\n\x1b[2J"), "'a\\x0a\\x1b[2J'");
    const std::string start(63, 'a');
    ASSERT_TEXT(quote(start + "éé"), "'" + start + "...'");
}

/// Each count's own text, then what it accepts up to 20.
const Row counts[] = {
    {"4", "4: 4"},
    {"17+", "17+: 17 18 19 20"},
    {"[2-4]", "2-4: 2 3 4"},
    {"1-4:1:+", "1-4: 1 2 3 4"},
    {"1-6:2", "1-5:2: 1 3 5"},
    {"3+:7", "3+:7: 3 10 17"},
    {"1+:2:*", "1+:2:*: 1 2 4 8 16"},
    {" 3 - 20 : 2 : * ", "3-12:2:*: 3 6 12"},
    {"2+:2:^", "2+:2:^: 2 4 16"},
    {"2-3:2:*", "2: 2"},
    {"4,9-10,16,25", "4,9-10,16,25: 4 9 10 16"},
    {"[1,2,3]", "1-3: 1 2 3"},
    {"0", "!at least 1, not 0"},
    {"-1", "!at least 1, not -1"},
    {"0+", "!at least 1"},
    {"0,2", "!at least 1"},
    {"4-2", "!the maximum 2 is below the minimum 4"},
    {"1-4:0", "!the operand of + must be at least 1"},
    {"1-4:1:*", "!the operand of * must be at least 2"},
    {"1-4:2:^", "!must start at 2"},
    {"1-4:2:/", "!the operator must be +, * or ^, not '/'"},
    {"1-4:", "!expected a count"},
    {"4:2", "!expected a count"},
    {"many", "!not 'many'"},
    {"", "!expected a count"},
    {"9007199254740993", "!past the limit"},
};

TEST_ROWS(counts_accept_the_right_values, std::size(counts)) {
    check_row(counts[row], [](auto text) {
        const Count count = Count::parse(text);
        ck_assert(Count::parse(count.text()) == count);
        std::string accepted = count.text() + ":";
        for (std::int64_t value = count.min; value <= 20; ++value)
            if (count.largest_up_to(value) == value)
                accepted += fmt::format(" {}", value);
        return accepted;
    });
}

TEST(steps_never_overflow) {
    ck_assert_int_eq(Count::parse("1+:2:*").largest_up_to(Count::unbounded), 1LL << 62);
    ck_assert_int_eq(Count::parse("2+:2:^").largest_up_to(Count::unbounded), 1LL << 32);
    ck_assert_int_eq(Count::parse("2+:9000000000000:^").largest_up_to(Count::unbounded), 2);
}

/// The tree itself, so that the parser is not judged by its own writer.
std::string shape(const Constraint& constraint) {
    const char* const names[] = {"all", "any", "not", "has", "host", "rank", "compare"};
    std::vector<std::string> parts = constraint.values;
    for (const Constraint& operand : constraint.operands)
        parts.push_back(shape(operand));
    return fmt::format("{}({}{})", names[static_cast<int>(constraint.op)], joined(parts),
                       constraint.ranks.text());
}

std::string shape_that_survives_writing(const Constraint& constraint) {
    ASSERT_TEXT(shape(parse_constraint(to_text(constraint))), shape(constraint));
    return shape(constraint);
}

const Row constraint_texts[] = {
    {" ", "all()"},
    {"gpus=4 and not host:n3", "all(has(gpus=4) not(host(n3)))"},
    {"a b && c & d", "all(has(a) has(b) has(c) has(d))"},
    {"a|b&c", "any(has(a) all(has(b) has(c)))"},
    {"(a||-b)&c", "all(any(has(a) not(has(b))) has(c))"},
    {"NOT a Or b\r\n", "any(not(has(a)) has(b))"},
    {"not (a b)", "not(has(a) has(b))"},
    {"not(a|b)", "not(any(has(a) has(b)))"},
    {"not not a", "has(a)"},
    {"not ()", "not()"},
    {"a, b,^c", "all(has(a b) not(has(c)))"},
    {"android notable order x-1", "all(has(android) has(notable) has(order) has(x-1))"},
    {"cpu='Xeon(R) Gold, 6' 'and' \"it's\"", "all(has(cpu=Xeon(R) Gold, 6) has(and) has(it's))"},
    {"\ufeff\ufeffa", "has(\ufeffa)"},
    {"pci=0000:3b", "has(pci=0000:3b)"},
    {"Hosts:n[1-2,7],m -rank:0-3,5", "all(host(n1 n2 n7 m) not(rank(0-3,5)))"},
    {"a and", "!in 'a and', at its end: expected a property"},
    {"a or or b", "!at column 6"},
    {"(a", "!expected ')'"},
    {"a)", "!at column 2: ')' closes nothing"},
    {"-(a|b)", "!write not (...)"},
    {"'a", "!never closed"},
    {"host: n1", "!no space before it"},
    {"hots:n1", "!unknown operator 'hots:'; did you mean 'host'?"},
    {"gpus:4", "!a property is name=value"},
    {"CPU_GEN:SKX,os:rhel9,'rack:r1'", "has(CPU_GEN:SKX os:rhel9 rack:r1)"},
    {"gpus>=4", "compare(gpus >= 4)"},
    {"memory >= 40 GB and vendor=nvidia", "all(compare(memory >= 40GB) has(vendor=nvidia))"},
    {"memory> 1.5G,a,b latency <90", "all(compare(memory > 1.5G) has(a b) compare(latency < 90))"},
    {"^cores<=8", "not(compare(cores <= 8))"},
    {"model ~= 'A100 SXM4'", "compare(model ~= a100-sxm4)"},
    {"note=a<b", "has(note=a<b)"},
    {"gpus>=four", "!needs a number or a size after '>='"},
    {"gpus>=", "!expected a name"},
    {"gpus<>4", "!needs a number"},
    {">4", "!does not begin with a property's name"},
    {"gpus!=4", "!the tests are name, name=value"},
    {"gpus==4", "!the tests are"},
    {"gpus = 4", "!no space around '='"},
    {"rank:x", "!not 'x'"},
};

TEST_ROWS(constraint_text_is_read, std::size(constraint_texts)) {
    check_row(constraint_texts[row],
              [](auto text) { return shape_that_survives_writing(parse_constraint(text)); });
}

const Row constraint_objects[] = {
    {"{}", "all()"},
    {"and: []", "all()"},
    {"or: []", "all()"},
    {"not: []", "not()"},
    {"or: [{}, {properties: [a]}]", "all()"},
    {"properties: [a, b=1, ^c]", "all(has(a b=1) not(has(c)))"},
    {"not: [{properties: [a, b]}]", "not(has(a b))"},
    {"or: [{properties: [a]}, {ranks: ['4', 0-1]}]", "any(has(a) rank(0-1,4))"},
    {"hostlist: ['n[0-1]', m]\nproperties: a", "all(host(n0 n1 m) has(a))"},
    {"hostlist: []", "host()"},
    {"not: a or b", "not(any(has(a) has(b)))"},
    {"[a, {ranks: 1}]", "all(has(a) rank(1))"},
    {"property: [a]", "!unknown key 'property'"},
    {"OR: []", "!did you mean 'or'?"},
    {"or: [a, ~]", "!or[1]: expected a constraint"},
    {"properties: [[a]]", "!c:1: properties[0]: expected a single value, not a list"},
    {"and: [{hostlist: ['n[']}]", "!and[0].hostlist[0]: the host list"},
};

TEST_ROWS(constraint_objects_are_read, std::size(constraint_objects)) {
    check_row(constraint_objects[row], [](auto text) {
        return shape_that_survives_writing(read_constraint(Document(text, "c").root()));
    });
}

TEST(both_adds_no_needless_level) {
    ASSERT_TEXT(shape(both({}, parse_constraint("a"))), "has(a)");
    ASSERT_TEXT(to_text(both(parse_constraint("a b"), parse_constraint("c|d"))),
                "a and b and (c or d)");
}

} // namespace
