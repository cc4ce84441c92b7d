#include "matcher/text/document.hpp"
#include "matcher/text/file.hpp"
#include "test/matcher/language/rows.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <vector>

using namespace allot;
using namespace allot::test;
using namespace std::literals;

namespace {

std::string shape(const Value& value) {
    if (value.is_null())
        return "~";
    if (value.is_scalar())
        return std::string(value.text());
    std::vector<std::string> parts;
    for (const Value child : value.is_map() ? value.members() : value.items())
        parts.push_back((value.is_map() ? std::string(child.key()) + "=" : "") + shape(child));
    return value.is_map() ? "{" + joined(parts) + "}" : "[" + joined(parts) + "]";
}

constexpr std::string_view sample = "{a=[1 2.5 true ~] b={c=é}}";

const Row documents[] = {
    {R"({"a": [1, 2.5, true, null], "b": {"c": "\u00e9"}})", sample},
    {"\xef\xbb\xbf\r\n{\"a\":\t[\"1\", 2.5, true, null],\r\n\"b\": {\"c\": \"é\"}}\r\n", sample},
    {R"({"a": [1, 2.5, true, null,], "b": {"c": "é"},} # by hand)", sample},
    {"{a: [1, 2.5, true, ~], b: {c: é}}", sample},
    {"a: [1, 2.5, true, ~]\nb:\n  c: é", sample},
    {"\xef\xbb\xbf---\r\na: [1, 2.5, true, ~]\r\n\t\r\nb: # caf\xe9\r\n  c: 'é' \r\n---\r\n",
     sample},
    {"a: [1, 2.5, true, ~]\rb:\r  c: é\r", sample},
    {"", "~"},
    {"[18446744073709551615, 3600.0]", "[18446744073709551615 3600]"},
    {"a: &x [1, {b: 2}]\nc: *x", "{a=[1 {b=2}] c=[1 {b=2}]}"},
    {"- &x {a: 1, b: 2}\n- {<<: *x, b: 3}", "[{a=1 b=2} {b=3 a=1}]"},
    {"- &x {a: 1}\n- &y {a: 2, b: 2}\n- <<: [*x, *y]", "[{a=1} {a=2 b=2} {a=1 b=2}]"},
    {R"({"a": [{"b": 1, "b": 2}]})", "!f: a[0].b: this key is given twice"},
    {"a: 1\nb: 2\na: 3", "!f:3: a: this key is given twice"},
    {"{a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,c}", "!c: this key is given twice"},
    {"{\"a\": 1,\n \"b\": [1, 2}", "!f:2: bad syntax at column"},
    {"{\"a\": 1\n \"b\": 2}", "!f:2: bad syntax"},
    {R"({"a": 1} {"a": 2})", "!more text follows"},
    {"a: 1\n---\na: 2", "!f:3: more text follows"},
    {",", "!more text follows"},
    {"a:\n\tb: 1", "!spaces, not tabs"},
    {"a:\n  - b: 1\n\tc: 2", "!spaces, not tabs"},
    {"a:\n  - b:\u00a01\n    c: 2", "!a no-break space"},
    {"// note\n{\"a\": 1}", "!comments start with #"},
    {"```yaml\na: 1", "!f:1: bad syntax at column 1, before '```yaml'"},
    {"a: caf\xe9", "!f:1: this text is not UTF-8"},
    {"a\0:\0 \0"sv, "!UTF-16"},
    {"a: &x [*x]", "!inside its own anchor"},
    {"a: *x", "!f:1: bad syntax"},
    {"&x a: *x", "!not for a key"},
    {"[1]: 2", "!expected a key"},
    {"<<: {a: 1}", "!takes an alias"},
    {"- &x 1\n- <<: *x", "!only mappings"},
};

TEST_ROWS(json_and_yaml_give_one_tree, std::size(documents)) {
    check_row(documents[row], [](auto text) { return shape(Document(text, "f").root()); });
}

TEST(documents_that_reuse_memory_stay_apart) {
    ASSERT_TEXT(shape(Document(R"(["first", 1])", "f").root()), "[first 1]");
    const Document kept(R"({"second": 2})", "g");
    ASSERT_TEXT(shape(Document(R"(["third", 3, 3])", "h").root()), "[third 3 3]");
    ASSERT_TEXT(shape(Document("- fourth", "i").root()), "[fourth]");
    ASSERT_TEXT(shape(kept.root()) + kept.root().place(), "{second=2}g");
}

const Row racks[] = {
    {"racks: [{count: 4, up: yes}, {count: ' 2 '}]", "4 up 2"},
    {R"({"racks": {"count": 4.0, "up": "False"}})", "4"},
    {"racks:", ""},
    {"racks:\n- count: 1\n- count: x",
     "!f:3: racks[1].count: expected a whole number from 1 up, not 'x'"},
    {R"({"racks": [{"count": 1.5}]})", "!f: racks[0].count: expected a whole number"},
    {"racks: [{count: 0}]", "!from 1 up, not '0'"},
    {"racks: [{count: 99999999999999999999}]", "!up to the limit of 9"},
    {"racks: [{count: [1]}]", "!not a list"},
    {"racks: [{count: 1, up: maybe}]", "!expected true or false, not 'maybe'"},
    {"racks: [{up: no}]", "!racks[0]: 'count' is missing"},
    {"racks: [{Count: 1}]", "!unknown key 'Count'; did you mean 'count'?"},
    {"racks: [{colour: 1}]", "!unknown key 'colour'; expected one of count, up"},
    {"racks: [7]", "!racks[0]: expected a mapping, not '7'"},
};

TEST_ROWS(getters_name_the_place, std::size(racks)) {
    check_row(racks[row], [](auto text) {
        const Document document(text, "f");
        std::vector<std::string> words;
        for (const Value rack : (*document.root().members().begin()).one_or_more()) {
            rack.allow_keys({"count", "up"});
            words.push_back(std::to_string(rack.at("count").integer(1, 9)));
            if (const auto up = rack.find("up"); up && up->boolean())
                words.emplace_back("up");
        }
        return joined(words);
    });
}

const Row files[] = {
    {"", ""},
    {"né\n", "né\n"},
    {"\xef\xbb\xbfné", "né"},
    {"\xff\xfen\0\xe9\0"sv, "né"},
    {"\xfe\xff\0n\0\xe9"sv, "né"},
    {"\xff\xfen", "!file: the file starts like UTF-16 but is not"},
    {"12345678", "12345678"},
    {"123456789", "!file: the file is past the limit of 8 bytes"},
};

TEST_ROWS(files_become_utf8, std::size(files)) {
    const ScratchFolder folder;
    check_row(files[row],
              [&](auto bytes) { return read_file(folder.write("file", std::string(bytes)), 8); });
}

const Row unreadable[] = {
    {"/no/such/file", "!/no/such/file: No such file"},
    {"/", "!/: Is a directory"},
    {"/dev/zero", "!past the limit"},
};

TEST_ROWS(unreadable_files_are_named, std::size(unreadable)) {
    check_row(unreadable[row], [](auto path) { return read_file(std::string(path), 100'000); });
}

TEST(large_files_and_pipes_are_read_to_their_end) {
    const ScratchFolder folder;
    const std::string text(200'001, 'x');
    ck_assert(read_file(folder.write("file", text)) == text);

    ck_assert_int_eq(mkfifo(folder.path("pipe").c_str(), 0600), 0);
    if (fork() == 0) {
        std::ofstream(folder.path("pipe")) << "first" << std::flush << text << std::flush;
        _exit(0);
    }
    ck_assert(read_file(folder.path("pipe")) == "first" + text);
}

} // namespace
