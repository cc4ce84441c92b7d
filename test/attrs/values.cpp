#include "attrs/table.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

#include <allot.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace allot::test {
namespace {

using Names = std::vector<std::string>;

const pmix_value_t threes[] = {
    {PMIX_BYTE, {.byte = 3}},
    {PMIX_SIZE, {.size = 3}},
    {PMIX_INT, {.integer = 3}},
    {PMIX_INT8, {.int8 = 3}},
    {PMIX_INT16, {.int16 = 3}},
    {PMIX_INT32, {.int32 = 3}},
    {PMIX_INT64, {.int64 = 3}},
    {PMIX_UINT, {.uint = 3}},
    {PMIX_UINT8, {.uint8 = 3}},
    {PMIX_UINT16, {.uint16 = 3}},
    {PMIX_UINT32, {.uint32 = 3}},
    {PMIX_UINT64, {.uint64 = 3}},
    {PMIX_FLOAT, {.fval = 3}},
    {PMIX_DOUBLE, {.dval = 3}},
    {PMIX_TIME, {.time = 3}},
    {PMIX_STRING, {.string = const_cast<char*>(" 3\n")}},
    {PMIX_STRING, {.string = const_cast<char*>("3.0")}},
};

TEST_ROWS(a_number_comes_in_any_type, std::size(threes)) {
    const pmix_value_t& three = threes[row];
    const InfoArray attributes{
        {PMIX_NUM_SLOTS, three}, {PMIX_ALLOC_MEM_SIZE, three}, {PMIX_ALLOC_TIME, three}};
    ASSERT_TEXT(outcome(attributes), "slot:task[3]{core[1] memory[3MiB]}");
    ck_assert_double_eq(parse(attributes).duration, 3);
}

TEST(a_flag_comes_in_any_type) {
    const InfoArray flags{{"", true},  {"", 1}, {"", "Yes"},  {"", pmix_value_t{PMIX_UNDEF}},
                          {"", false}, {"", 0}, {"", "false"}};
    for (std::size_t index = 0; index < flags.size(); ++index)
        ck_assert(read_flag(flags.data()[index]) == (index < 4));
}

TEST(a_copy_of_an_array_outlives_the_original) {
    InfoArray copy;
    copy.append({{"outer", InfoArray{{"inner", std::string(100, 'x')}}}});
    ASSERT_TEXT(read_text(read_infos(*find_info(copy, "outer"))[0]), std::string(100, 'x'));
    ck_assert_ptr_null(find_info(copy, "inner"));
}

TEST(the_terms_are_read) {
    const AllocRequest request = parse({{PMIX_HOST, "b,a"},
                                        {PMIX_ALLOC_REQ_ID, "mine"},
                                        {PMIX_ALLOC_TIME, "1:2:3:4"},
                                        {key_warning, 30U},
                                        {PMIX_ALLOC_QUEUE, "debug"},
                                        {PMIX_IMMEDIATE, true},
                                        {PMIX_TIMEOUT, 5},
                                        {"allot.ephemeral", true},
                                        {"allot.key", "k\n"}});
    ck_assert(request.named_nodes == Names({"b", "a"}));
    ck_assert(request.request_id == "mine" && request.operator_key == "k");
    ck_assert(request.duration == 93'784 && request.warning == 30 && request.timeout == 5);
    ck_assert(request.queue == "debug" && request.immediate && request.ephemeral);
    ck_assert(request.jobspec && request.jobspec->duration == 93'784);
    ck_assert(!request.hwthreads);
}

TEST(a_jobspec_gives_the_time_and_the_queue) {
    const AllocRequest request = parse({{"allot.jobspec", "resources: [{type: core, count: 1}]\n"
                                                          "attributes: {system: {duration: 60, "
                                                          "queue: batch}}"}});
    ck_assert(request.duration == 60 && request.queue == "batch");
}

TEST(an_extension_may_be_of_time_alone) {
    const AllocRequest request =
        parse({{PMIX_ALLOC_ID, 17}, {PMIX_ALLOC_TIME, "10m"}}, PMIX_ALLOC_EXTEND);
    ck_assert(!request.jobspec && request.duration == 600 && request.allocation_id == "17");
}

struct Release {
    InfoArray attributes;
    Selection part;
};

const Release releases[] = {
    {{{PMIX_ALLOC_ID, "1.x"}, {key_lend, "1:00"}}, {}},
    {{{PMIX_ALLOC_NODE_LIST, "n[1-2]"}, {PMIX_ALLOC_NUM_NODES, 2}}, {.nodes = {"n1", "n2"}}},
    {{{PMIX_HOST, "a,b"}, {PMIX_ALLOC_NUM_NODES, 1}}, {.nodes = {"a", "b"}, .node_count = 1}},
    {{{PMIX_ALLOC_NUM_NODES, 3}}, {.node_count = 3}},
    {{{PMIX_HOST, "a"}, {PMIX_ALLOC_NUM_CPUS, 2}}, {.nodes = {"a"}, .cpu_count = 2}},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "1,2"}}, {.cpus_on_node = {1, 2}}},
    {{{PMIX_HOST, "a,b"}, {PMIX_ALLOC_NUM_CPU_LIST, "2"}},
     {.nodes = {"a", "b"}, .cpus_on_node = {2, 2}}},
    {{{PMIX_ALLOC_CPU_LIST, "0-1"}}, {.cpu_lists = {IdSet::parse("0-1")}}},
    {{{"allot.label", "io"}, {PMIX_NUM_SLOTS, 2}}, {.label = "io", .slot_count = 2}},
    // A grant's answer, handed back
    {{{PMIX_ALLOC_NUM_NODES, 2},
      {PMIX_ALLOC_NODE_LIST, "a,b"},
      {PMIX_ALLOC_NUM_CPUS, 3},
      {PMIX_ALLOC_NUM_CPU_LIST, "2,1"},
      {PMIX_ALLOC_CPU_LIST, "0-1;4"},
      {PMIX_NUM_SLOTS, 3}},
     {.nodes = {"a", "b"}, .cpu_lists = {IdSet::parse("0-1"), IdSet::parse("4")}}},
};

TEST_ROWS(a_release_names_its_part, std::size(releases)) {
    ck_assert(parse(releases[row].attributes, PMIX_ALLOC_RELEASE).part == releases[row].part);
}

TEST(a_part_of_a_loan_can_be_reacquired) {
    const Selection part = parse({{PMIX_HOST, "a"}}, PMIX_ALLOC_REAQUIRE).part;
    ck_assert(part == Selection{.nodes = {"a"}});
}

struct Regex {
    const char* text;
    Names names;
};

// As libpmix 4, 5 and 6 write them.
const Regex regexes[] = {
    {"pmix[n[2:1-3,7]]", {"n01", "n02", "n03", "n07"}},
    {"pmix[a[1:2-3]n1,a[1:2]n2]", {"a2n1", "a3n1", "a2n2"}},
    {"pmix[n[1:9],n[2:10-11],c1.x.org,n[1:3]]", {"n9", "n10", "n11", "c1.x.org", "n3"}},
    {"raw:n2,n1", {"n2", "n1"}},
};

TEST_ROWS(a_regex_is_expanded, std::size(regexes)) {
    std::string text = regexes[row].text;
    const pmix_value_t bytes{PMIX_REGEX, {.bo = {text.data(), text.size() + 1}}};
    ck_assert(parse({{PMIX_ALLOC_NODE_LIST, bytes}}).named_nodes == regexes[row].names);
    const pmix_value_t unpacked{PMIX_REGEX, {.bo = {text.data(), 0}}};
    ck_assert(parse({{PMIX_ALLOC_NODE_LIST, unpacked}}).named_nodes == regexes[row].names);
    ck_assert(parse({{PMIX_ALLOC_NODE_LIST, text}}).named_nodes == regexes[row].names);
}

TEST(a_compressed_list_cannot_claim_any_size) {
    using namespace std::string_literals;
    std::string blob = "blob:\0component=zlib:\0size=8:\0\xff\xff\xff\xffzzzz"s;
    const pmix_value_t bytes{PMIX_REGEX, {.bo = {blob.data(), blob.size()}}};
    ASSERT_CONTAINS(refusal(InfoArray{{PMIX_HOST, bytes}}), "expand to more than");
}

TEST(a_compressed_list_is_not_read_past_its_block) {
    const std::shared_ptr<char> block{strdup("blob:"), free};
    const pmix_value_t unpacked{PMIX_REGEX, {.bo = {block.get(), 0}}};
    ASSERT_CONTAINS(refusal(InfoArray{{PMIX_HOST, unpacked}}), "is cut short");
}

TEST(a_hostfile_is_read_as_people_save_it) {
    const ScratchFolder folder;
    const std::string path =
        folder.write("hosts", "\xEF\xBB\xBF# mine\r\nn2 slots=4\r\n\r\n  n1\r\nn2\r\n");
    ck_assert(parse({{PMIX_HOSTFILE, path}}).named_nodes == Names({"n2", "n1"}));
}

TEST(a_hostfile_must_be_a_plain_file_with_hosts) {
    const ScratchFolder folder;
    ck_assert_int_eq(mkfifo(folder.path("pipe").c_str(), 0600), 0);
    for (const std::string& path : {folder.path("pipe"), folder.path("absent"), folder.path()})
        ASSERT_CONTAINS(refusal(InfoArray{{PMIX_HOSTFILE, path}}), "is not a plain file");
    for (const char* text : {"", "# none\n"}) {
        ASSERT_CONTAINS(refusal(InfoArray{{PMIX_HOSTFILE, folder.write("hosts", text)}}),
                        "PMIX_HOSTFILE: ");
    }
}

struct Modes {
    mode_t folder;
    mode_t file;
    bool is_read;
};

const Modes modes[] = {{0755, 0644, true}, {0755, 0600, false}, {0700, 0644, false}};

TEST_ROWS(another_user_s_hostfile_must_be_open_to_them, std::size(modes)) {
    // $TMPDIR may itself be private.
    std::string folder = "/tmp/allot-hostfile-XXXXXX";
    ck_assert_ptr_nonnull(mkdtemp(folder.data()));
    const std::string path = folder + "/hosts";
    FILE* file = fopen(path.c_str(), "w");
    ck_assert(file && fputs("n1\n", file) >= 0 && fclose(file) == 0);
    chmod(path.c_str(), modes[row].file);
    chmod(folder.c_str(), modes[row].folder);

    bool is_read = true;
    try {
        parse_request(PMIX_ALLOC_NEW, InfoArray{{PMIX_HOSTFILE, path}}, {unknown_user});
    } catch (const Refusal&) {
        is_read = false;
    }
    unlink(path.c_str());
    rmdir(folder.c_str());
    ck_assert(is_read == modes[row].is_read);
}

TEST(the_table_has_the_keys_of_the_public_header) {
    const std::string header = read_file(source_path("include/allot.h"));
    std::string_view rest = std::string_view{header}.substr(0, header.find("/* In an answer"));
    std::vector<std::string_view> in_header;
    while (!rest.empty()) {
        take_until(rest, '"');
        if (const std::string_view key = take_until(rest, '"'); key.starts_with("allot."))
            in_header.push_back(key);
    }
    std::vector<std::string_view> in_table = attrs::supported_attributes();
    std::erase_if(in_table, [](std::string_view key) { return key.starts_with("pmix."); });
    ck_assert(std::ranges::is_permutation(in_header, in_table));

    const InfoArray node{{PMIX_HOST, "n1"}};
    ck_assert(parse({}, ALLOT_CANCEL).directive == Directive::cancel);
    ck_assert(parse(node, ALLOT_DRAIN).directive == Directive::drain);
    ck_assert(parse(node, ALLOT_UNDRAIN).directive == Directive::undrain);
}

} // namespace
} // namespace allot::test
