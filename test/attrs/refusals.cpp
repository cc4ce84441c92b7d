#include "attrs/table.hpp"
#include "include/allot.h"
#include "matcher/text/limits.hpp"
#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

#include <cmath>
#include <cstring>

namespace allot::test {
namespace {

using namespace attrs;

struct RefusalRow {
    InfoArray attributes;
    const char* reason;
    pmix_alloc_directive_t directive = PMIX_ALLOC_NEW;
};

const Info a_jobspec{"allot.jobspec", R"({"resources": [{"type": "core", "count": 1}],
    "attributes": {"system": {"duration": 60, "queue": "batch"}}})"};

const RefusalRow refusal_rows[] = {
    // Wrong values
    {{{PMIX_ALLOC_NUM_NODES, 0}}, "PMIX_ALLOC_NUM_NODES: must be at least 1, not 0"},
    {{{PMIX_ALLOC_NUM_NODES, 1.5}}, "PMIX_ALLOC_NUM_NODES: 1.5 is not a whole number"},
    {{{PMIX_ALLOC_NUM_NODES, "two"}}, "PMIX_ALLOC_NUM_NODES: "},
    {{{PMIX_ALLOC_NUM_NODES, true}}, "PMIX_ALLOC_NUM_NODES: expected a whole number, found a bool"},
    {{{PMIX_ALLOC_NUM_CPUS, ~std::uint64_t{0}}}, "18446744073709551615 is too large"},
    {{{PMIX_ALLOC_NUM_CPUS, HUGE_VAL}}, "PMIX_ALLOC_NUM_CPUS: inf is too large"},
    {{{PMIX_ALLOC_MEM_SIZE, NAN}}, "PMIX_ALLOC_MEM_SIZE: expected a number, found nan"},
    {{{PMIX_ALLOC_MEM_SIZE, -1.0F}}, "PMIX_ALLOC_MEM_SIZE: must be at least 0"},
    {{{PMIX_ALLOC_MEM_SIZE, 1e30}}, "PMIX_ALLOC_MEM_SIZE: must be at most"},
    {{{PMIX_ALLOC_MEM_SIZE, "4 furlongs"}}, "PMIX_ALLOC_MEM_SIZE: "},
    {{{PMIX_ALLOC_NODE_LIST, 7}}, "PMIX_ALLOC_NODE_LIST: expected text, found a number"},
    {{{PMIX_ALLOC_NODE_LIST, ""}}, "PMIX_ALLOC_NODE_LIST: is empty"},
    {{{PMIX_ALLOC_NODE_LIST, "n[1-"}}, "PMIX_ALLOC_NODE_LIST: "},
    {{{PMIX_ALLOC_NODE_LIST, "pmix[n[99999999:1]]"}}, "is not a width, a colon and numbers"},
    {{{PMIX_ALLOC_NODE_LIST, "blob:"}}, "pass it as PMIX_REGEX"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4,,2"}}, "PMIX_ALLOC_NUM_CPU_LIST: '' is not a positive count"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4(2)"}}, "'4(2)' is not a positive count"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4,0"}}, "'0' is not a positive count"},
    {{{PMIX_ALLOC_CPU_LIST, "0-3;;4"}}, "PMIX_ALLOC_CPU_LIST: entry 2 names no CPU"},
    {{{PMIX_ALLOC_CPU_LIST, "3-0"}}, "PMIX_ALLOC_CPU_LIST: "},
    {{one_node, {"allot.exclusive", 2}}, "allot.exclusive: expected true or false"},
    {{one_node, {"allot.requires", "gpus=4 and"}}, "allot.requires: "},
    {{one_node, {PMIX_ALLOC_TIME, "soon"}}, "PMIX_ALLOC_TIME: "},
    {{one_node, {PMIX_TIMEOUT, -1}}, "PMIX_TIMEOUT: must be at least 0"},
    {{one_node, {PMIX_ALLOC_REQ_ID, " "}}, "PMIX_ALLOC_REQ_ID: is empty"},
    {{{"allot.storage", 1}, {PMIX_STORAGE_ACCESSIBILITY, PMIX_STORAGE_ACCESSIBILITY_REMOTE}},
     "PMIX_STORAGE_ACCESSIBILITY: must be one of node, rack and cluster"},
    {{{"allot.storage", 1}, {PMIX_STORAGE_MEDIUM, "floppy"}}, "PMIX_STORAGE_MEDIUM: must be one"},
    {{{"allot.slot", "4"}}, "allot.slot: expected an array of pmix_info_t, found '4'"},
    {{{"allot.jobspec", "resources: [{type: core}]"}}, "allot.jobspec"},
    {{{"allot.jobspec", std::string(limits::sent_jobspec_bytes + 1, ' ')}},
     "allot.jobspec is past the limit of 2097152 bytes"},
    {{group({one_node}), group({one_node, slot({{"allot.gpus", -1}})})},
     "allot.nodes[1]: allot.slot[0]: allot.gpus: must be at least 0, not -1"},

    // Too little
    {{}, "the request asks for nothing"},
    {{{PMIX_ALLOC_TIME, 60}}, "the request asks for nothing"},
    {{}, "the extension asks for nothing", PMIX_ALLOC_EXTEND},
    {{group({})}, "allot.nodes[0]: asks for nothing"},
    {{{PMIX_ALLOC_TIME, 60}, {"allot.requires", "fat"}},
     "allot.requires: needs nodes, CPUs or slots",
     PMIX_ALLOC_EXTEND},
    {{one_node, {PMIX_STORAGE_MEDIUM, "nvme"}}, "PMIX_STORAGE_MEDIUM: needs allot.storage"},
    {{slot({{"allot.storage", 1}}), slot({{PMIX_STORAGE_ACCESSIBILITY, "rack"}})},
     "PMIX_STORAGE_ACCESSIBILITY: needs allot.storage"},
    {{{PMIX_ALLOC_NUM_CPUS, 8}, {"allot.exclusive", true}},
     "allot.exclusive: applies to each node"},
    {{{PMIX_NUM_SLOTS, 2}, {PMIX_ALLOC_BANDWIDTH, 1}},
     "PMIX_ALLOC_BANDWIDTH: applies to each node"},

    // Contradictions
    {{one_node, two_nodes}, "PMIX_ALLOC_NUM_NODES: contradicts another PMIX_ALLOC_NUM_NODES"},
    {{{PMIX_ALLOC_NODE_LIST, "a"}, {PMIX_HOST, "b"}},
     "PMIX_HOST: contradicts PMIX_ALLOC_NODE_LIST"},
    {{two_nodes, {PMIX_HOST, "a,a"}}, "PMIX_ALLOC_NUM_NODES: is 2, but PMIX_HOST names only 1"},
    {{{PMIX_HOST, "a,b"}, {key_exclude, "b"}}, "PMIX_HOST: needs 'b', which PMIX_ALLOC_EXCLUDE"},
    {{group({{PMIX_HOST, "a,b"}}), group({{PMIX_HOST, "b"}})},
     "allot.nodes[1]: PMIX_HOST: needs 'b', which an earlier group has taken"},
    {{two_nodes, {PMIX_ALLOC_NUM_CPUS, 1}}, "PMIX_ALLOC_NUM_CPUS: 1 is too few for 2 nodes"},
    {{two_nodes, {PMIX_NUM_SLOTS, 1}}, "PMIX_NUM_SLOTS: 1 is too few for 2 nodes"},
    {{two_nodes, {PMIX_ALLOC_NUM_CPUS, 4}, {PMIX_CPUS_PER_PROC, 4}}, "too few for a slot of 4"},
    {{two_nodes, {PMIX_ALLOC_NUM_CPU_LIST, "1,2,3"}},
     "has 3 entries, but the number of nodes is 2"},
    {{{PMIX_ALLOC_CPU_LIST, "0;1"}, {PMIX_ALLOC_NUM_CPU_LIST, "1(x3)"}}, "has 2 entries"},
    {{{PMIX_ALLOC_CPU_LIST, "0-3"}, {PMIX_ALLOC_NUM_CPU_LIST, "4,2"}},
     "PMIX_ALLOC_NUM_CPU_LIST: entry 2 is 2, but PMIX_ALLOC_CPU_LIST names 4 there"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4,2"}, {PMIX_ALLOC_NUM_CPUS, 7}},
     "PMIX_ALLOC_NUM_CPUS: is 7, but PMIX_ALLOC_NUM_CPU_LIST adds up to 6"},
    {{{PMIX_ALLOC_NUM_CPUS, 2}, {PMIX_NUM_SLOTS, 3}}, "PMIX_NUM_SLOTS: is 3, more than the 2 CPUs"},
    {{{PMIX_ALLOC_NUM_CPUS, 7}, {PMIX_CPUS_PER_PROC, 2}}, "do not make whole slots of 2"},
    {{{PMIX_ALLOC_NUM_CPUS, 8}, {PMIX_CPUS_PER_PROC, "2+"}}, "do not make whole slots of 2+"},
    {{{PMIX_ALLOC_NUM_CPUS, 8}, {PMIX_CPUS_PER_PROC, 2}, {PMIX_NUM_SLOTS, 3}},
     "PMIX_NUM_SLOTS: is 3, but PMIX_ALLOC_NUM_CPUS and PMIX_CPUS_PER_PROC make it 4"},
    {{{"allot.gpus", 1}, slot({{"allot.gpus", 2}})}, "allot.gpus: contradicts another allot.gpus"},
    {{{PMIX_NUM_SLOTS, 2}, slot({})}, "PMIX_NUM_SLOTS: cannot stand beside allot.slot"},
    {{one_node, group({one_node})}, "PMIX_ALLOC_NUM_NODES: cannot stand beside allot.nodes"},
    {{one_node, a_jobspec}, "PMIX_ALLOC_NUM_NODES: cannot stand beside allot.jobspec"},
    {{a_jobspec, {PMIX_ALLOC_TIME, 61}}, "PMIX_ALLOC_TIME: contradicts the duration of 1m"},
    {{a_jobspec, {PMIX_ALLOC_QUEUE, "debug"}}, "PMIX_ALLOC_QUEUE: contradicts the queue 'batch'"},
    {{one_node,
      slot({{PMIX_NUM_SLOTS, "1+"}, {"allot.storage", 1}, {PMIX_STORAGE_ACCESSIBILITY, "rack"}})},
     "allot.storage: rack storage needs an exact number of slots"},

    // Out of place
    {{{PMIX_NUM_SLOTS, "1+"}}, "PMIX_NUM_SLOTS: may be a range only inside allot.slot"},
    {{slot({slot({})})}, "allot.slot[0]: allot.slot: does not belong inside allot.slot"},
    {{group({group({})})}, "allot.nodes: does not belong inside allot.nodes"},
    {{slot({{PMIX_ALLOC_TIME, 1}})}, "PMIX_ALLOC_TIME: does not belong inside allot.slot"},
    {{one_node, {PMIX_ALLOC_ID, "1"}}, "PMIX_ALLOC_ID: does not apply to the directive 'new'"},

    // Releases, where an attribute that was ignored would give back everything
    {{{"allot.gpus", 1}},
     "allot.gpus: does not apply to the directive 'release'",
     PMIX_ALLOC_RELEASE},
    {{one_node, {PMIX_ALLOC_NUM_CPUS, 2}}, "a release cannot name both", PMIX_ALLOC_RELEASE},
    {{{"allot.label", "a"}, {PMIX_ALLOC_CPU_LIST, "0"}}, "cannot name both", PMIX_ALLOC_RELEASE},
    {{two_nodes, {PMIX_ALLOC_CPU_LIST, "0"}}, "name exactly the nodes meant", PMIX_ALLOC_RELEASE},
    {{{PMIX_NUM_SLOTS, "1+"}}, "a release needs an exact number", PMIX_ALLOC_RELEASE},
    {{{key_lend, "0"}}, "PMIX_ALLOC_LEND: a loan needs a time", PMIX_ALLOC_RELEASE},
    {{}, "PMIX_ALLOC_NODE_LIST: must name the nodes to drain", PMIX_ALLOC_EXTERNAL + 1},

    // Limits
    {{{PMIX_ALLOC_NODE_LIST, "n[0-99999999999]"}}, "PMIX_ALLOC_NODE_LIST: "},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "1(x99999999999)"}}, "lists expand to more than"},
    {{{PMIX_ALLOC_NUM_NODES, std::int64_t{1} << 50}, {PMIX_ALLOC_NUM_CPU_LIST, 1 << 30}},
     "PMIX_ALLOC_NUM_CPU_LIST: comes to more than"},
    {{{PMIX_NUM_SLOTS, 1 << 30},
      {"allot.storage", "1 TB"},
      {PMIX_STORAGE_ACCESSIBILITY, "cluster"}},
     "allot.storage: comes to more than"},
    {{one_node, {"allot.label", std::string(256, 'x')}}, "allot.label: is longer than 255 bytes"},
};

TEST_ROWS(bad_input_is_refused_by_name, std::size(refusal_rows)) {
    ASSERT_CONTAINS(refusal(refusal_rows[row].attributes, refusal_rows[row].directive),
                    refusal_rows[row].reason);
}

TEST(a_required_attribute_must_be_supported) {
    const Info misspelt = Info{"allot.gpu", 1}.required();
    for (const InfoArray& attributes :
         {InfoArray{misspelt}, InfoArray{group({slot({misspelt})})}}) {
        ASSERT_TEXT(refusal(attributes, PMIX_ALLOC_NEW, PMIX_ERR_NOT_SUPPORTED),
                    "'allot.gpu' is required but not supported; did you mean 'allot.gpus'?");
    }
}

TEST(an_unknown_directive_is_not_supported) {
    ASSERT_TEXT(refusal({}, 77, PMIX_ERR_NOT_SUPPORTED), "directive 77 is not supported");
}

TEST(a_refused_request_keeps_its_id) {
    ASSERT_TEXT(request_id_of(InfoArray{{PMIX_ALLOC_NUM_NODES, 0}, {PMIX_ALLOC_REQ_ID, "r"}}), "r");
    ASSERT_TEXT(request_id_of(InfoArray{{PMIX_ALLOC_REQ_ID, 5}}), "");
    ASSERT_TEXT(request_id_of({}), "");
}

TEST(repeats_are_limited) {
    InfoArray attributes;
    for (int shape = 0; shape <= 10'000; ++shape)
        attributes.add(slot({}));
    ASSERT_TEXT(refusal(attributes), "allot.slot: is repeated more than 10000 times");
}

TEST(an_array_that_holds_itself_is_refused) {
    for (const char* key : {"allot.nodes", "allot.slot", PMIX_ALLOC_FABRIC}) {
        pmix_data_array_t array{PMIX_INFO, 1, nullptr};
        const InfoArray attributes{{key, pmix_value_t{PMIX_DATA_ARRAY, {.darray = &array}}}};
        array.array = attributes.data();
        ASSERT_CONTAINS(refusal(attributes), "does not belong inside");
    }
}

TEST(an_unterminated_key_is_only_unknown) {
    const InfoArray attributes{Info{"x", 1}.required()};
    std::memset(attributes.data()->key, 'x', sizeof attributes.data()->key);
    ASSERT_CONTAINS(refusal(attributes, PMIX_ALLOC_NEW, PMIX_ERR_NOT_SUPPORTED), "'xxxx");
}

struct MentionRow {
    InfoArray attributes;
    const char* reason; ///< with each attribute's key in angle brackets
};

const MentionRow mention_rows[] = {
    {{{ALLOT_GPUS, "allot.gpus"}},
     "<allot.gpus>: expected GPUs such as 2, 0.25 or a100:2, not 'allot.gpus'"},
    {{{ALLOT_GPUS, "{}"}}, "<allot.gpus>: expected GPUs such as 2, 0.25 or a100:2, not '{}'"},
    {{{PMIX_HOST, "PMIX_HOST"}, {key_exclude, "PMIX_HOST"}},
     "<pmix.host>: needs 'PMIX_HOST', which <pmix.alloc.exclude> rules out"},
    {{group({slot({{PMIX_NUM_SLOTS, 0}})})},
     "<allot.nodes>[0]: <allot.slot>[0]: <pmix.num.slots>: must be at least 1, not 0"},
    {{{ALLOT_JOBSPEC, "{}"}, one_node},
     "<pmix.alloc.nnodes>: cannot stand beside <allot.jobspec>; say it in the jobspec"},
};

TEST_ROWS(a_reason_keeps_attributes_apart_from_the_user_s_text, std::size(mention_rows)) {
    try {
        parse(mention_rows[row].attributes);
        ck_abort_msg("the request was accepted");
    } catch (const Refusal& refused) {
        std::string marked;
        for (const auto& [text, key] : refused.reason().parts)
            marked += key.empty() ? text : '<' + key + '>';
        ASSERT_TEXT(marked, mention_rows[row].reason);
    }
}

TEST_ROWS(no_attribute_takes_a_malformed_value, attribute_table().size()) {
    int number = 0;
    pmix_data_array_t of_numbers{PMIX_INT, 1, &number};
    pmix_data_array_t without_elements{PMIX_INFO, 3, nullptr};
    const Attribute& attribute = attribute_table()[row];
    const pmix_alloc_directive_t directive =
        attribute.directives.contains(Directive::create)     ? PMIX_ALLOC_NEW
        : attribute.directives.contains(Directive::release)  ? PMIX_ALLOC_RELEASE
        : attribute.directives.contains(Directive::end_step) ? ALLOT_END_STEP
                                                             : ALLOT_SET_PROPERTIES;
    for (const pmix_value_t& value : {
             pmix_value_t{PMIX_STRING, {.string = nullptr}},
             pmix_value_t{PMIX_REGEX, {.bo = {nullptr, 9}}},
             pmix_value_t{PMIX_POINTER, {.ptr = &number}},
             pmix_value_t{PMIX_DATA_ARRAY, {.darray = &of_numbers}},
             pmix_value_t{PMIX_DATA_ARRAY, {.darray = &without_elements}},
             pmix_value_t{PMIX_DATA_TYPE_MAX},
         }) {
        ASSERT_CONTAINS(refusal(InfoArray{{attribute.key, value}}, directive),
                        std::string{attribute.name} + ": expected ");
    }
}

} // namespace
} // namespace allot::test
