// When a request is served, whose it is, job steps, and the keys that are passed over.

#include "include/allot.h"
#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <numeric>

namespace allot::test {
namespace {

using Names = std::vector<std::string>;

const Info an_id{PMIX_ALLOC_ID, "17.abc"};

constexpr double hour = 3600;
/// Saturday 29 March 2025 at 10:00 in Berlin, whose clocks go forward that night.
constexpr double now = 1743238800;

struct BeginTime {
    const char* text;
    double hours_from_now;
};

const BeginTime begin_times[] = {
    {"now", 0},
    {"NOW + 90m", 1.5},
    {"now+7200", 2},
    {"+1h", 1},
    {"@1743242400", 1},
    {"16:00", 6},
    {"16:30:00", 6.5},
    {"4pm", 6},
    {"4:30 PM", 6.5},
    {"Noon", 2},
    {"midnight", 14},
    {"9:00", 22},
    {"today", -10},
    {"tomorrow", 14},
    {"tomorrow noon", 25},
    {"2025-03-30", 14},
    {"2025-03-30T12:00", 25},
    {" 2025-03-30 12:00:00\r\n", 25},
    {"2025-03-29T12:00:00Z", 3},
    {"2025-03-29T12:00-05:00", 8},
    {"03/30/25", 14},
    {"03/30/2025 4pm", 29},
    {"033025", 14},
};

TEST_ROWS(a_begin_time_has_the_forms_that_pmix_names, std::size(begin_times)) {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    const InfoArray attributes{one_node, {key_begin, begin_times[row].text}};
    ck_assert_double_eq(parse_request(PMIX_ALLOC_NEW, attributes, {unknown_user, now}).begin,
                        now + begin_times[row].hours_from_now * hour);
}

TEST(what_is_no_begin_time_is_refused) {
    for (const char* text : {"", "soon", "25:00", "2025-02-30", "1200", "now-1h", "now+", "@x",
                             "tomorrow never", "9999-01-01"})
        ASSERT_CONTAINS(refusal(InfoArray{one_node, {key_begin, text}}), "PMIX_ALLOC_BEGIN: ");
}

Names dependencies_of(const AllocRequest& request) {
    Names texts;
    for (const Prerequisite& one : request.after)
        texts.push_back(one.text());
    return texts;
}

TEST(dependencies_are_bare_ids_with_schemes) {
    for (const char* text : {"17,18", "17.secret, 18", "afterok:17:18", "AfterOK:17,afterok:18"})
        ck_assert(dependencies_of(parse({one_node, {key_dependency, text}})) ==
                  Names({"afterok:17", "afterok:18"}));
    ck_assert(dependencies_of(parse({one_node, {key_dependency, 17}})) == Names{"afterok:17"});
    ck_assert(dependencies_of(parse({one_node, {key_dependency, "afterany:1:2,3,afternotok:4"}})) ==
              Names({"afterany:1", "afterany:2", "afterok:3", "afternotok:4"}));
    ASSERT_CONTAINS(refusal(InfoArray{one_node, {key_dependency, "aftercorr:17"}}), "'aftercorr'");
}

Info jobspec_after(const std::string& dependencies) {
    return {ALLOT_JOBSPEC,
            "{resources: [{type: core, count: 1}], attributes: {system: {dependencies: [" +
                dependencies + "]}}}"};
}

TEST(a_jobspec_has_dependencies_too) {
    const AllocRequest request = parse(
        {{key_dependency, 3},
         jobspec_after(
             "{scheme: afterany, value: 17.abc}, {scheme: begin-time, value: '1700000000.5'}")});
    ck_assert(dependencies_of(request) == Names({"afterok:3", "afterany:17"}));
    ck_assert_double_eq(request.begin, 1700000000.5);
    ck_assert(to_json(request.jobspec.value_or(Jobspec{})).find("abc") == std::string::npos);
    refusal(InfoArray{jobspec_after("{scheme: after, value: 1}")}, PMIX_ALLOC_NEW,
            PMIX_ERR_NOT_SUPPORTED);
}

TEST(the_terms_of_a_request_are_read) {
    const AllocRequest request = parse({{PMIX_ALLOC_NUM_NODES, "4-16"},
                                        {ALLOT_ELASTIC, true},
                                        {ALLOT_PRIORITY, -3},
                                        {ALLOT_WATCH, true},
                                        {key_not_waiting, true},
                                        {key_preemptible, true},
                                        {key_share, true},
                                        {key_target, "job.2"}});
    ck_assert(request.elastic && request.watch && request.no_wait && request.preemptible);
    ck_assert(request.share && request.priority == -3 && request.ignored.empty());
    ASSERT_TEXT(request.target, "job.2");
}

TEST(a_range_of_nodes_is_one_request) {
    const Info range{PMIX_ALLOC_NUM_NODES, "4-16"};
    ASSERT_TEXT(outcome({range}), "node![4-16]");
    ASSERT_TEXT(outcome({range, {PMIX_ALLOC_NUM_CPU_LIST, 8}, {PMIX_CPUS_PER_PROC, 2}}),
                "node*[4-16]{slot:task[4]{core[2]}}");
    ASSERT_CONTAINS(outcome({range, {PMIX_NUM_SLOTS, 32}}), "cannot stand beside a range");
    ASSERT_CONTAINS(outcome({range, {PMIX_HOST, "a,b"}}), "names only 2");
    ASSERT_CONTAINS(outcome({one_node, {ALLOT_ELASTIC, true}}), "needs one range of nodes");
    ASSERT_CONTAINS(refusal(InfoArray{range}, PMIX_ALLOC_RELEASE), "needs an exact number");
}

TEST_ROWS(inheritance_says_whether_it_is_ephemeral, 4) {
    const auto value = static_cast<std::uint8_t>(row + 1);
    const AllocRequest request =
        parse({one_node, {key_inheritance, pmix_value_t{75, {.uint8 = value}}}});
    ck_assert(request.ephemeral == (value <= 2));
    ck_assert(request.outlasts_steps == (value == 2));
}

TEST(a_session_is_the_allocation_of_that_number) {
    ASSERT_TEXT(parse({{PMIX_SESSION_ID, 99U}}, PMIX_ALLOC_RELEASE).allocation_id, "99");
    ASSERT_TEXT(parse({{PMIX_SESSION_ID, 17U}, an_id}, PMIX_ALLOC_RELEASE).allocation_id, "17.abc");
    ASSERT_TEXT(refusal(InfoArray{{PMIX_SESSION_ID, 99U}, an_id}, PMIX_ALLOC_RELEASE),
                "PMIX_SESSION_ID: contradicts PMIX_ALLOC_ID");
}

TEST(an_image_and_a_kind_of_memory_are_honoured_or_refused) {
    ASSERT_CONTAINS(outcome({one_node, {"pmix.alloc.image", "rocky9"}}), "where (image=rocky9)");
    ck_assert(parse({one_node, {"pmix.alloc.mkind", "system,mpi"}}).ignored.empty());
    ASSERT_CONTAINS(outcome({one_node, {"pmix.alloc.mkind", "rocm:device"}}), "'rocm:device'");
}

TEST(a_job_step_names_its_slots_and_ranks) {
    const AllocRequest start =
        parse({an_id, {PMIX_NUM_SLOTS, 2}, {ALLOT_LABEL, "io"}, {ALLOT_COMMAND, "./a.out"}},
              ALLOT_START_STEP);
    ck_assert(start.directive == Directive::start_step);
    ck_assert(start.part == (Selection{.label = "io", .slot_count = 2}));
    ASSERT_TEXT(start.command, "./a.out");

    const AllocRequest end = parse({{ALLOT_STEP, 5}, {ALLOT_RANKS, "0-3,8"}}, ALLOT_END_STEP);
    ck_assert(end.directive == Directive::end_step && end.step == 5);
    ASSERT_TEXT(end.ranks.text(), "0-3,8");
    ASSERT_CONTAINS(refusal({}, ALLOT_END_STEP), "allot.step: must name");
}

TEST(keys_that_are_passed_over_are_named_once) {
    const AllocRequest request = parse({{"my.tag", 1},
                                        {PMIX_ALLOC_FABRIC, InfoArray{{PMIX_ALLOC_FABRIC_ID, "f"}}},
                                        slot({{"allot.gpu", 1}, {"my.tag", 2}})});
    ck_assert(request.ignored == Names({"allot.gpu", "my.tag", PMIX_ALLOC_FABRIC_ID}));
}

TEST(an_unknown_key_never_widens_a_release) {
    for (const char* key : {PMIX_NUM_NODES, "allot.node", "nodes"}) {
        ASSERT_CONTAINS(
            refusal(InfoArray{an_id, {key, 1}}, PMIX_ALLOC_RELEASE, PMIX_ERR_NOT_SUPPORTED), key);
    }
    const Info host{PMIX_HOST, "n1"};
    refusal(InfoArray{an_id, host, {"allot.gpu", 1}}, PMIX_ALLOC_RELEASE, PMIX_ERR_NOT_SUPPORTED);
    ck_assert(parse({an_id, host, {"my.tag", 1}}, PMIX_ALLOC_RELEASE).ignored == Names{"my.tag"});
    ck_assert(parse({an_id, {PMIX_USERID, 0U}}, PMIX_ALLOC_RELEASE).part.is_everything());
}

TEST(an_unknown_key_never_sends_an_extension_to_another_allocation) {
    const Info whose{PMIX_JOBID, "other"};
    refusal(InfoArray{one_node, whose}, PMIX_ALLOC_EXTEND, PMIX_ERR_NOT_SUPPORTED);
    ck_assert(parse({an_id, one_node, whose}, PMIX_ALLOC_EXTEND).ignored == Names{PMIX_JOBID});
}

TEST(the_order_of_attributes_never_matters) {
    const std::vector<Info> entries{an_id,
                                    {"pmix.requestor", proc_named("job", 0)},
                                    {PMIX_HOST, "n1,n2"},
                                    one_node,
                                    {PMIX_SESSION_ID, 17U}};
    std::vector<std::size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    do {
        InfoArray attributes;
        for (const std::size_t index : order)
            attributes.add(entries[index]);
        const AllocRequest request = parse(attributes, PMIX_ALLOC_RELEASE);
        ck_assert(request.part == (Selection{.nodes = {"n1", "n2"}, .node_count = 1}));
        ASSERT_TEXT(request.allocation_id, "17.abc");
    } while (std::ranges::next_permutation(order).found);
}

} // namespace
} // namespace allot::test
