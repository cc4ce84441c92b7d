// Clusters that change under their allocations.

#include "test/plugin/state_file.hpp"

namespace allot::plugin {
namespace {

struct Edit {
    const char* request;
    const char* from;
    const char* to;
    const char* free;
    const char* vanished;
};

const Edit edits[] = {
    {"list=n1", "sockets: 2,", "properties: [new], sockets: 2,",
     "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1", "name: c", "name: renamed", "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1 storage=1024 reach=rack", "name: c", "name: d", "cores=12 gpus=6 memory=48 ssd=199",
     ""},
    {"list=n1", "n[0-3]", "n[3,2,1,0]", "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"list=n1", "cores: 4", "cores: 8", "cores=24 gpus=6 memory=48 ssd=200", ""},
    {"list=n1 these=2-3", "sockets: 2", "sockets: 1", "cores=14 gpus=8 memory=64 ssd=200", ""},
    {"list=n1 cpus=1 mem=16384", "16 GB", "14 GB", "cores=15 gpus=8 memory=42 ssd=200",
     "n1/socket0/memory0 (1 GiB), n1/socket1/memory1 (1 GiB)"},
    {"list=n1 cpus=1 mem=12288", "sockets: 2", "sockets: 1", "cores=15 gpus=8 memory=52 ssd=200",
     ""},
    {"list=n1 cpus=1 mem=12288", "sockets: 2", "sockets: 2, numa: 2",
     "cores=15 gpus=8 memory=52 ssd=200", ""},
    {"list=n1 cpus=1 mem=1024", ", memory: 16 GB", "", "cores=15 gpus=8 memory=0 ssd=200",
     "n1/socket0/memory0"},
    {"list=n1 storage=81920 reach=rack", "size: 100 GB", "size: 25 GB, count: 4",
     "cores=12 gpus=6 memory=48 ssd=120", ""},
    {"list=n1 storage=81920 reach=rack", "size: 100 GB", "size: 10 GB",
     "cores=12 gpus=6 memory=48 ssd=10", "/c/rack0/rabbit0/ssd0 (70 GiB)"},
    {"list=n1", "n[0-3]", "n[0-3].hpc.example", "cores=12 gpus=6 memory=48 ssd=200", ""},
    // The two cores, the GPU and the memory of a socket stay held when it is merged with another.
    {"spec={type: node, count: 2, exclusive: false, with: [{type: socket, count: 1}]}",
     "sockets: 2", "sockets: 1", "cores=12 gpus=6 memory=48 ssd=200", ""},
    {"spec={type: rack, count: 1}", "n[0-3]", "n[0,2,1,3]", "cores=8 gpus=4 memory=32 ssd=100", ""},
    {"list=n1,n2", "n[0-3]", "n[0,1,3,4]", "cores=12 gpus=6 memory=48 ssd=200", "n2"},
    {"list=n1 these=0,3", "cores: 4", "cores: 2", "cores=7 gpus=8 memory=64 ssd=200",
     "n1/socket1/core3"},
};

TEST_ROWS(an_allocation_keeps_its_resources_by_name, std::size(edits)) {
    const Edit& edit = edits[row];
    Rig before;
    const Result& job = before.create(edit.request);
    Rig after(edited(two_racks, edit.from, edit.to), {}, StateFile().save_and_load(before));
    ASSERT_TEXT(after.free(), edit.free);
    ASSERT_TEXT(after.logged, *edit.vanished == '\0'
                                  ? ""
                                  : "allocation 1 is kept, but the cluster no longer has its " +
                                        std::string(edit.vanished) + "\n");
    ASSERT_OUTCOME(after.create("list=n1 now"), "busy");
    ASSERT_OUTCOME(after.release(job), "ended");
    ck_assert(after.create("spec={type: cluster, count: 1} now").status == PMIX_SUCCESS);
}

TEST(what_vanishes_is_held_again_when_it_comes_back) {
    Rig rig;
    const Result& job = rig.create("list=n1,n2 time=10");
    const Result& waiter = rig.create("list=n2", "b");
    const Result& other = rig.create("nodes=3", "c");
    rig.reload(edited(two_racks, "n[0-3]", "n[0,1,3,4]"));
    ASSERT_OUTCOME(waiter, "waits");
    ASSERT_OUTCOME(other, "n0,n3,n4 0-3;0-3;0-3 slots=3");
    rig.release(other);
    ASSERT_OUTCOME(rig.extend(job, "time=10"), "n1 0-3 slots=1");
    ASSERT_CONTAINS(rig.query(PMIX_QUERY_ALLOC_STATUS, "id=1"), "no longer has its n2");
    rig.reload(two_racks);
    ASSERT_OUTCOME(rig.extend(job, "warn=1"), job.holds);
    rig.release(job);
    ASSERT_OUTCOME(waiter, "n2 0-3 slots=1");
}

TEST_ROWS(all_is_as_it_was_once_the_file_is_corrected, std::size(edits)) {
    const Edit& edit = edits[row];
    Rig first;
    StateFile file;
    first.create(edit.request);
    const std::string slots = first.query(ALLOT_QUERY_SLOTS, "id=1");
    const std::string free = first.free();
    first.reload(edited(two_racks, edit.from, edit.to));
    Rig second(edited(two_racks, edit.from, edit.to), {}, file.save_and_load(first));
    Rig third(two_racks, {}, file.save_and_load(second));
    first.reload(two_racks);
    for (Rig* rig : {&first, &third}) {
        ASSERT_TEXT(rig->query(ALLOT_QUERY_SLOTS, "id=1"), slots);
        ASSERT_TEXT(rig->free(), free);
        ck_assert(rig->scheduler().ledger().at(1).promise == nullptr);
    }
}

std::string one_node(const std::string& memory) {
    return "{version: 1, nodes: {hosts: n0, cores: 8, memory: " + memory + "}}";
}

std::string status_of(Rig& rig, const Result& job) {
    return rig.query(PMIX_QUERY_ALLOC_STATUS, "id=" + job.id);
}

bool lacks_anything(Rig& rig, const Result& job) {
    return status_of(rig, job).find("no longer has") != std::string::npos;
}

TEST(a_mistyped_size_does_no_lasting_harm) {
    Rig rig(one_node("256 GB"));
    const Result& job = rig.create("cpus=1 mem=204800");
    rig.reload(one_node("25 GB"));
    ASSERT_CONTAINS(rig.logged, "no longer has its n0/socket0/memory0 (175 GiB)");
    ASSERT_CONTAINS(status_of(rig, job), "no longer has its n0/socket0/memory0 (175 GiB)");
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_LIST), R"x("vanished":"n0/socket0/memory0 (175 GiB)")x");
    ASSERT_OUTCOME(rig.create("cpus=1 mem=1 now", "b"), "busy");
    // Even a change to the allocation meanwhile does not make it forget.
    ASSERT_OUTCOME(rig.extend(job, "cpus=1"), "n0 0-1 slots=2");
    rig.reload(one_node("256 GB"));
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_SLOTS, "id=1"), R"("memory_mib":204800)");
    ck_assert(!lacks_anything(rig, job));
    ASSERT_OUTCOME(rig.create("cpus=1 mem=102400 now", "b"), "busy");
}

TEST(a_shortfall_is_made_good_before_any_waiter_is_served) {
    Rig rig(one_node("256 GB"));
    const Result& older = rig.create("slots=2 mem=51200");
    const Result& newer = rig.create("cpus=1 mem=102400", "b");
    rig.reload(one_node("120 GB"));
    const Result& waiter = rig.create("cpus=1 mem=10240", "c");
    ck_assert(!lacks_anything(rig, older));
    ASSERT_CONTAINS(status_of(rig, newer), "(80 GiB)");

    rig.release(older, "slots=1");
    ASSERT_CONTAINS(status_of(rig, newer), "(30 GiB)");
    ASSERT_OUTCOME(waiter, "waits");
    rig.release(older);
    ck_assert(!lacks_anything(rig, newer));
    ck_assert_int_eq(waiter.status, PMIX_SUCCESS);
    ASSERT_TEXT(rig.free(), "cores=6 gpus=0 memory=10 ssd=0");
}

TEST(a_slot_that_is_released_is_no_longer_owed_anything) {
    Rig rig(one_node("256 GB"));
    const Result& job = rig.create("slots=2 mem=102400");
    rig.reload(one_node("150 GB"));
    ASSERT_CONTAINS(status_of(rig, job), "(50 GiB)");
    rig.release(job, "slots=1");
    ck_assert(!lacks_anything(rig, job));
    rig.reload(one_node("256 GB"));
    ASSERT_TEXT(rig.free(), "cores=7 gpus=0 memory=156 ssd=0");
}

TEST(a_whole_node_that_gave_up_a_core_keeps_its_memory_however_that_is_divided) {
    Rig rig;
    rig.release(rig.create("list=n0"), "cpus=1");
    rig.reload(edited(two_racks, "sockets: 2", "sockets: 1"));
    ASSERT_TEXT(rig.free(), "cores=13 gpus=6 memory=48 ssd=200");
}

TEST(releasing_one_node_does_not_give_up_another_that_has_vanished) {
    Rig rig;
    const Result& job =
        rig.create("spec={type: slot, count: 2, label: pair, with: [{type: node, count: 2}]}");
    rig.reload(edited(two_racks, "n[0-3]", "n[0,9,2,3]"));
    ASSERT_OUTCOME(rig.release(job, "list=n0"), "n2,n3 0-3;0-3 slots=2");
    rig.reload(two_racks);
    ASSERT_OUTCOME(rig.create("list=n1 now", "b"), "busy");
    ASSERT_OUTCOME(rig.create("list=n0 now", "b"), "n0 0-3 slots=1");
}

TEST(a_node_that_has_moved_does_not_go_with_the_last_node_of_its_old_rack) {
    Rig rig;
    const Result& job = rig.create("spec={type: rack, count: 1}");
    rig.reload(edited(two_racks, "n[0-3]", "n[0,2,1,3]"));
    ASSERT_OUTCOME(rig.release(job, "list=n0"), "n1 0-3 slots=1");
}

TEST(a_node_stays_drained_under_its_other_name) {
    Rig rig(two_racks, {.operator_key = "sesame"});
    rig.ask(ALLOT_DRAIN, "list=n1 key=sesame");
    rig.reload(edited(two_racks, "n[0-3]", "n[0-3].hpc.example"));
    ASSERT_OUTCOME(rig.create("list=n1 now"), "busy");
    rig.ask(ALLOT_UNDRAIN, "list=n1 key=sesame");
    ck_assert(StateFile().save_and_load(rig).drains.empty());
    ASSERT_OUTCOME(rig.create("list=n1 now"), "n1.hpc.example 0-3 slots=1");
}

TEST(a_short_name_that_has_become_ambiguous_is_reported) {
    Rig rig("{version: 1, nodes: {hosts: n0, cores: 1}}");
    const Result& job = rig.create("nodes=1");
    rig.reload(R"({version: 1, nodes: {hosts: "n0.a,n0.b", cores: 1}})");
    ASSERT_CONTAINS(status_of(rig, job), "no longer has its n0");
    rig.reload(R"({version: 1, nodes: {hosts: "n0.a,n1.b", cores: 1}})");
    ASSERT_OUTCOME(rig.release(job, "list=n0"), "ended");
}

} // namespace
} // namespace allot::plugin
