// Kinds and shares of GPUs, locality, uneven spreads, and the names of hosts.

#include "include/allot.h"
#include "matcher/read/read.hpp"
#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

#include <unistd.h>

namespace allot::test {
namespace {

using Names = std::vector<std::string>;

struct HardwareRow {
    InfoArray attributes;
    const char* outcome;
};

const HardwareRow hardware_rows[] = {
    {{{ALLOT_GPUS, 0.25}}, "slot:task[1]{core[1] gpu[0.25]}"},
    {{{ALLOT_GPUS, 0.7F}}, "gpu[0.7]"},
    {{{ALLOT_GPUS, "A100:2"}}, "gpu[2](model~=a100)"},
    {{{ALLOT_GPUS, " gpu:a100:0.5"}}, "gpu[0.5](model~=a100)"},
    {{{ALLOT_GPUS, "gpu:2"}}, "gpu[2]}"},
    {{{ALLOT_GPUS, 1.5}}, "allot.gpus: 1.5 is not a whole number"},
    {{{ALLOT_GPUS, "a100"}}, "allot.gpus: expected GPUs such as"},
    {{{ALLOT_GPUS, ":"}}, "allot.gpus: expected GPUs such as"},
    {{{ALLOT_GPU_REQUIRES, "memory>=40G"}, slot({{ALLOT_GPUS, 1}}), slot({})},
     "slot:task[1]{core[1] gpu[1](memory>=40G)} slot:task[1]{core[1]}"},
    {{one_node, {ALLOT_GPU_REQUIRES, "vendor=amd"}}, "allot.gpu_requires: needs allot.gpus"},
    {{{ALLOT_GPUS, 1}, {ALLOT_GPU_REQUIRES, "host:n[0-999]"}}, "has more than 100 terms"},
    {{{PMIX_NUM_SLOTS, 2}, {PMIX_ALLOC_MEM_SIZE, "All"}}, "slot:task[2]{core[1] memory[all]}"},
    {{{ALLOT_GPUS, 1}, {ALLOT_NICS, 2}}, "slot:task[1]{core[1] gpu[1] nic*[2 nearest]}"},
    {{one_node, {PMIX_ALLOC_FABRIC_TYPE, "TCP"}}, "nic*[1](ip or fabric=ethernet or fabric=tcp)"},
};

TEST_ROWS(hardware_is_asked_for_as_people_name_it, std::size(hardware_rows)) {
    ASSERT_CONTAINS(outcome(hardware_rows[row].attributes), hardware_rows[row].outcome);
}

Jobspec jobspec_of(const InfoArray& attributes) {
    return parse(attributes).jobspec.value_or(Jobspec{});
}

TEST(locality_goes_into_the_jobspec) {
    const Jobspec jobspec = jobspec_of(
        {two_nodes, {ALLOT_WITHIN, "Rack"}, {ALLOT_SPREAD, "chassis"}, {ALLOT_NEAR, "switch"}});
    ASSERT_TEXT(jobspec.within + ' ' + jobspec.spread + ' ' + jobspec.near, "rack chassis switch");
    const Info text{ALLOT_JOBSPEC,
                    "{resources: [{type: core, count: 1}], attributes: {system: {within: numa}}}"};
    ASSERT_TEXT(jobspec_of({text}).within, "numa");
    ASSERT_CONTAINS(outcome({text, {ALLOT_WITHIN, "rack"}}), "allot.within: contradicts");
}

TEST(links_go_into_the_jobspec) {
    const InfoArray links{{ALLOT_GPUS_LINKED, true}, {ALLOT_MAX_HOPS, 0}};
    const Info text{ALLOT_JOBSPEC, "{resources: [{type: gpu, count: 2}]}"};
    for (const Info& gpus : {Info{ALLOT_GPUS, 2}, group({slot({{ALLOT_GPUS, 2}})}), text}) {
        for (const int directive : {PMIX_ALLOC_NEW, PMIX_ALLOC_EXTEND}) {
            const Jobspec jobspec =
                parse(InfoArray{gpus}.append(links), directive).jobspec.value_or(Jobspec{});
            ck_assert(jobspec.gpus_linked && jobspec.max_hops == 0);
        }
    }
    const Jobspec plain = jobspec_of({one_node, {ALLOT_GPUS_LINKED, false}});
    ck_assert(!plain.gpus_linked && !plain.max_hops);
}

TEST(links_need_something_to_apply_to_and_must_agree_with_a_jobspec) {
    const Info linked{ALLOT_GPUS_LINKED, true};
    ASSERT_CONTAINS(outcome({one_node, linked}), "allot.gpus_linked: needs GPUs");
    ASSERT_CONTAINS(outcome({one_node, {ALLOT_GPUS, 0}, linked}), "allot.gpus_linked: needs GPUs");
    ASSERT_CONTAINS(outcome({one_node, {ALLOT_MAX_HOPS, -1}}), "must be at least 0");
    for (const Info& rule : {linked, Info{ALLOT_MAX_HOPS, 1}})
        ASSERT_CONTAINS(refusal(InfoArray{{PMIX_ALLOC_TIME, 60}, rule}, PMIX_ALLOC_EXTEND),
                        "needs nodes, CPUs or slots");

    const Jobspec strict = jobspec_of({{ALLOT_GPUS, 2}, linked, {ALLOT_MAX_HOPS, 1}});
    const Info text{ALLOT_JOBSPEC, to_json(strict)};
    ck_assert(jobspec_of({text}) == strict);
    ck_assert(jobspec_of({text, linked, {ALLOT_MAX_HOPS, 1}}) == strict);
    ASSERT_CONTAINS(outcome({text, {ALLOT_MAX_HOPS, 3}}), "allot.max_hops: contradicts");
    ASSERT_CONTAINS(outcome({text, {ALLOT_GPUS_LINKED, false}}), "allot.gpus_linked: contradicts");
}

/// The type of the request that may be spread unevenly.
std::string uneven_in(const InfoArray& attributes) {
    const Request slots = jobspec_of(attributes).resources.front().with.front();
    return slots.uneven ? slots.type : slots.with.front().uneven ? slots.with.front().type : "";
}

TEST(only_a_total_may_be_spread_unevenly) {
    ASSERT_TEXT(uneven_in({two_nodes, {PMIX_NUM_SLOTS, 48}}), "slot");
    ASSERT_TEXT(uneven_in({two_nodes, {PMIX_ALLOC_NUM_CPUS, 48}, {PMIX_CPUS_PER_PROC, 2}}), "slot");
    ASSERT_TEXT(uneven_in({two_nodes, {PMIX_ALLOC_NUM_CPUS, 48}}), "core");
    ASSERT_TEXT(uneven_in({two_nodes, {PMIX_ALLOC_NUM_CPU_LIST, 24}}), "");
    ASSERT_TEXT(uneven_in({two_nodes, slot({{PMIX_NUM_SLOTS, 24}})}), "");
}

TEST(hosts_are_named_as_the_cluster_names_them) {
    const Cluster cluster =
        parse_cluster("{version: 1, nodes: {hosts: 'n[1-4],twin.a,twin.b', cores: 1}}", "cluster");
    const auto read = [&](const InfoArray& attributes) {
        return parse_request(PMIX_ALLOC_NEW, attributes,
                             {.caller = geteuid(), .cluster = &cluster});
    };
    const ScratchFolder folder;
    const std::string hostfile = folder.write("hosts", "n3.hpc.example\nn3.hpc.example\nN3\nn1\n");
    ck_assert(read({{PMIX_HOSTFILE, hostfile}}).named_nodes == Names({"n3", "n1"}));
    ASSERT_CONTAINS(
        sketch(read({one_node, {key_exclude, "n1.hpc.example"}}).jobspec.value_or(Jobspec{})),
        "(not host:n1)");
    try {
        read({{PMIX_HOST, "twin"}});
        ck_abort_msg("an ambiguous name was accepted");
    } catch (const Refusal& refused) {
        ASSERT_CONTAINS(refused.what(), "twin.b");
    }
}

TEST(a_list_may_be_a_regex_of_pmix_7) {
    struct {
        const char* method = "raw";
        const char* bytes = "n1,n2";
        std::size_t size = sizeof "n1,n2";
    } regex;
    ck_assert(parse({{PMIX_HOST, pmix_value_t{74, {.ptr = &regex}}}}).named_nodes ==
              Names({"n1", "n2"}));
}

} // namespace
} // namespace allot::test
