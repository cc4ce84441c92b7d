#include "matcher/text/hostfile.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/idset.hpp"
#include "matcher/text/words.hpp"
#include "test/matcher/language/rows.hpp"

#include <random>
#include <set>

using namespace allot;
using namespace allot::test;

namespace {

const Row idsets[] = {
    {"", ""},
    {"1,2,3,5,6,42", "1-3,5-6,42"},
    {" [ 0 - 3 , 8 ]\r\n", "0-3,8"},
    {"8,0-3,2-5,8", "0-5,8"},
    {"0-9007199254740992", "0-9007199254740992"},
    {"9007199254740993", "!past the limit"},
    {"3-1", "!the range '3-1' runs backwards"},
    {"-1", "!not '-1'"},
    {"1,,2", "!not ''"},
    {"1-2-3", "!not '1-2-3'"},
    {"[1", "!not '[1'"},
    {"0x10", "!not '0x10'"},
};

TEST_ROWS(id_sets_are_read_and_written, std::size(idsets)) {
    check_row(idsets[row], [](auto text) { return IdSet::parse(text).text(); });
}

TEST_ROWS(id_sets_agree_with_a_plain_set, 20) {
    std::mt19937 random(row);
    IdSet ids;
    std::set<std::int64_t> plain;
    for (int step = 0; step < 25; ++step) {
        const std::int64_t first = random() % 80;
        const std::int64_t last = first + random() % 5;
        ids.add(first, last);
        for (std::int64_t id = first; id <= last; ++id)
            plain.insert(id);

        IdSet ascending;
        for (const std::int64_t id : plain)
            ascending.add(id);
        ASSERT_TEXT(ids.text(), ascending.text());
        ck_assert_uint_eq(ids.size(), plain.size());
    }
    for (std::int64_t id = 0; id < 90; ++id)
        ck_assert(ids.contains(id) == plain.contains(id));
}

TEST(id_sets_unite) {
    IdSet ids = IdSet::parse("0,2,6-9");
    ids.add(IdSet::parse("1,4,7"));
    ASSERT_TEXT(ids.text(), "0-2,4,6-9");
    ids.add(IdSet::parse("8-11,13"));
    ids.add(IdSet{});
    ASSERT_TEXT(ids.text(), "0-2,4,6-11,13");
}

const Row hostlists[] = {
    {"", ""},
    {"a2n1,a3n1,a2n2", "a2n1 a3n1 a2n2"},
    {"[1-3,5-6]", "1 2 3 5 6"},
    {"n[0-1]-eth2", "n0-eth2 n1-eth2"},
    {"n[00-2]", "n00 n01 n02"},
    {"n[005,4,11-12]", "n005 n004 n011 n012"},
    {"n[9,010]", "n9 n010"},
    {"n[98-100]", "n98 n99 n100"},
    {"n[1,1,2,1]", "n1 n1 n2 n1"},
    {"r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"},
    {" a, b\r\nn[1, 3 - 4],\n", "a b n1 n3 n4"},
    {"n[1-3", "!'n[1-3' has an unmatched bracket"},
    {"n1]", "!unmatched bracket"},
    {"n[]", "!empty brackets"},
    {"n[[1]]", "!not '[1'"},
    {"n[a-c]", "!not 'a-c'"},
    {"n[4-1]", "!runs backwards"},
    {"n\x1b", "!'n\\x1b' has a control character"},
};

TEST_ROWS(host_lists_expand, std::size(hostlists)) {
    check_row(hostlists[row], [](auto text) { return joined(expand_hostlist(text)); });
}

const Row folds[] = {
    {"", ""},
    {"n1", "n1"},
    {"n1,n2,n3,n7,login", "n[1-3,7],login"},
    {"a2n1,a3n1,a2n2", "a2n1,a3n1,a2n2"},
    {"n3,n2,n2", "n[3,2,2]"},
    {"n08,n09,n10", "n[08-10]"},
    {"n9,n10,n011", "n[9-10],n011"},
    {"n01,n2", "n01,n2"},
    {"n,n1", "n,n1"},
    {"n123456789012345678901,n123456789012345678902", "n123456[789012345678901-789012345678902]"},
};

TEST_ROWS(host_lists_fold, std::size(folds)) {
    check_row(folds[row], [](auto text) { return fold_hostlist(split(text, ',')); });
}

TEST_ROWS(folding_keeps_every_name_in_order, 10) {
    std::mt19937 random(row);
    std::vector<std::string> names(500);
    for (std::string& name : names) {
        name = random() % 8 == 0 ? "m" : "n";
        for (auto digits = random() % 4; digits > 0; --digits)
            name += "0019"[random() % 4];
    }
    const std::vector<std::string_view> views(names.begin(), names.end());
    ck_assert(expand_hostlist(fold_hostlist(views)) == names);
}

const Row hostfiles[] = {
    {"a\nb slots=4\n", "a b*4"},
    {"\xef\xbb\xbf# hosts\r\n\r\n a\t \r\n\tb  SLOTS = 4 # big\r\n", "a b*4"},
    {"a\rb slots=4", "a b*4"},
    {"b\na\nb\nb slots=2", "b*4 a"},
    {"n[1-2] slots=2 max_slots=8", "n1*2 n2*2"},
    {"a:4\nme@b cpu=2 port=22", "a*4 b*2"},
    {"fe80::1 slots=2", "fe80::1*2"},
    {"a\n\nb slot=4", "!hosts:3: unknown key 'slot'; did you mean 'slots'?"},
    {"a slots=0", "!hosts:1: expected a number of slots from 1 up, not '0'"},
    {"a slots=", "!not ''"},
    {"a:2 slots=4", "!given twice"},
    {"a b", "!expected slots=N or a new line, not 'b'"},
    {"slots=4", "!expected a host name before 'slots=4'"},
    {":4", "!expected a host name"},
    {"# none\n", "!hosts: the hostfile names no host"},
};

TEST_ROWS(hostfiles_are_read, std::size(hostfiles)) {
    check_row(hostfiles[row], [](auto text) {
        std::vector<std::string> hosts;
        for (const auto& [name, slots] : parse_hostfile(text, "hosts"))
            hosts.push_back(slots ? name + "*" + std::to_string(*slots) : name);
        return joined(hosts);
    });
}

} // namespace
