// Allocations that grow, shrink and are lent, and who may make them.

#include "test/plugin/rig.hpp"

namespace allot::plugin {
namespace {

Settings low() {
    return {.search = {Policy::low}, .operator_key = "open-sesame"};
}

struct Change {
    const char* first;
    const char* then;
    const char* outcome;
    const char* free;
};

const Change release_changes[] = {
    {"nodes=3", "list=n1", "n0,n2 0-3;0-3 slots=2", "cores=8 gpus=4 memory=32 ssd=200"},
    {"list=n2,n0,n1", "nodes=1", "n2,n0 0-3;0-3 slots=2", "cores=8 gpus=4 memory=32 ssd=200"},
    {"nodes=3", "list=n0,n1 nodes=1", "n0,n2 0-3;0-3 slots=2", "cores=8 gpus=4 memory=32 ssd=200"},
    {"nodes=2", "nodes=2", "ended", "cores=16 gpus=8 memory=64 ssd=200"},
    // A whole node keeps all but the CPUs that it gives up, and goes with its last one.
    {"nodes=1", "cpus=1", "n0 0-2 slots=1", "cores=13 gpus=6 memory=48 ssd=200"},
    {"nodes=1", "these=0,2", "n0 1,3 slots=1", "cores=14 gpus=6 memory=48 ssd=200"},
    {"nodes=2", "cpus=5", "n0 0-2 slots=1", "cores=13 gpus=6 memory=48 ssd=200"},
    {"nodes=2", "each=1,2", "n0,n1 0-2;0-1 slots=2", "cores=11 gpus=4 memory=32 ssd=200"},
    {"nodes=1", "cpus=1 threads", "n0 0-6 slots=1", "cores=12 gpus=6 memory=48 ssd=200"},
    // A slot's memory and GPU go with its last CPU, and no sooner.
    {"slots=2 cpp=2 gpus=1 mem=4096", "cpus=1", "n0 0-2 slots=2",
     "cores=13 gpus=6 memory=56 ssd=200"},
    {"slots=2 cpp=2 gpus=1 mem=4096", "cpus=2", "n0 0-1 slots=1",
     "cores=14 gpus=7 memory=60 ssd=200"},
    {"slots=2 cpp=2 gpus=1 mem=4096", "slots=1", "n0 0-1 slots=1",
     "cores=14 gpus=7 memory=60 ssd=200"},
    {"nodes=2 slot={label=io} slot={label=work slots=2 gpus=1}", "label=work", "n0,n1 2;2 slots=2",
     "cores=14 gpus=8 memory=64 ssd=200"},
    {"nodes=2 slot={label=io} slot={label=work slots=2 gpus=1}", "label=work list=n0",
     "n0,n1 2;0-2 slots=4", "cores=12 gpus=6 memory=64 ssd=200"},
    {"nodes=1 exclusive slot={label=io mem=4096} slot={label=work}", "label=io", "n0 1-3 slots=1",
     "cores=13 gpus=6 memory=52 ssd=200"},
    // Rack storage goes with its node, whether it was asked for with each or beside them all.
    {"nodes=2 storage=10240 reach=rack", "list=n0", "n1 0-3 slots=1",
     "cores=12 gpus=6 memory=48 ssd=190"},
    {"spec={type: rack, count: 2, with: [{type: node, count: 1}, {type: ssd, count: 30}]}",
     "list=n2", "n0 0-3 slots=1", "cores=12 gpus=6 memory=48 ssd=170"},
    {"spec={type: rack, count: 1}", "list=n1", "n0 0-3 slots=1",
     "cores=12 gpus=6 memory=48 ssd=100"},
    {"spec={type: rack, count: 1}", "list=n0 cpus=1", "n0,n1 0-2;0-3 slots=2",
     "cores=9 gpus=4 memory=32 ssd=100"},
    {"spec={type: rack, count: 2}", "list=n0,n1", "n2,n3 0-3;0-3 slots=2",
     "cores=8 gpus=4 memory=32 ssd=100"},
    // All or nothing.
    {"nodes=2", "list=n0,n3", "bad", "cores=8 gpus=4 memory=32 ssd=200"},
    {"nodes=2", "nodes=3", "bad", "cores=8 gpus=4 memory=32 ssd=200"},
    {"cpus=2", "cpus=3", "bad", "cores=14 gpus=8 memory=64 ssd=200"},
    {"cpus=2", "these=1-2", "bad", "cores=14 gpus=8 memory=64 ssd=200"},
    {"cpus=2", "each=1,1", "bad", "cores=14 gpus=8 memory=64 ssd=200"},
    {"cpus=2", "label=nonesuch", "bad", "cores=14 gpus=8 memory=64 ssd=200"},
};

TEST_ROWS(a_part_is_released_with_what_hangs_on_it, std::size(release_changes)) {
    Rig rig(two_racks, low());
    const Result& first = rig.create(release_changes[row].first);
    ASSERT_OUTCOME(rig.release(first, release_changes[row].then), release_changes[row].outcome);
    ASSERT_TEXT(rig.free(), release_changes[row].free);
    rig.release(first);
    ASSERT_TEXT(rig.free(), all_free);
    ASSERT_OUTCOME(rig.create("spec={type: cluster, count: 1} now"),
                   "n0,n1,n2,n3 0-3;0-3;0-3;0-3 slots=4");
}

TEST_ROWS(any_part_that_is_lent_comes_back_as_it_was, std::size(release_changes)) {
    Rig rig(two_racks, low());
    const Result& first = rig.create(release_changes[row].first);
    const std::string free = rig.free();
    const Result& loan = rig.release(first, release_changes[row].then + std::string(" lend=60"));
    ASSERT_TEXT(rig.free(), release_changes[row].free);
    ASSERT_OUTCOME(rig.reacquire(first), loan.status == PMIX_SUCCESS ? first.holds : "bad");
    ASSERT_TEXT(rig.free(), free);
}

TEST(nodes_released_one_at_a_time_free_their_rack_storage) {
    Rig rig;
    const Result& job = rig.create("nodes=2 storage=40960 reach=rack");
    ASSERT_TEXT(rig.free(), "cores=8 gpus=4 memory=32 ssd=120");
    rig.release(job, "nodes=1");
    ASSERT_OUTCOME(rig.release(job, "nodes=1"), "ended");
    ASSERT_TEXT(rig.free(), all_free);
}

TEST(a_node_released_from_a_whole_rack_can_be_had) {
    Rig rig;
    const Result& racks = rig.create("spec={type: rack, count: 2}");
    const Result& other = rig.create("nodes=1", "b");
    ASSERT_OUTCOME(other, "waits");
    rig.release(racks, "list=n2");
    ASSERT_OUTCOME(other, "n2 0-3 slots=1");
}

const Change extensions[] = {
    {"list=n2", "nodes=1", "n2,n0 0-3;0-3 slots=2"},
    {"cpus=1", "cpus=2", "n0 0-2 slots=3"},
    {"cpus=1", "nodes=1 cpus=2", "n0,n1 0;0-1 slots=2"},
    {"cpus=1", "list=n0 cpus=2", "n0 0-2 slots=2"},
    {"cpus=1", "list=n0,n3 nodes=1 cpus=2", "n0,n3 0;0-1 slots=2"},
    {"cpus=1", "slot={label=gpu gpus=2}", "n0 0-1 slots=2"},
    {"nodes=1", "nodes=4", "never"},
    {"nodes=1", "list=n0", "never"},
    {"cpus=10", "cpus=7", "never"},
};

TEST_ROWS(an_extension_adds_to_what_is_held, std::size(extensions)) {
    Rig rig(two_racks, low());
    const Result& first = rig.create(extensions[row].first);
    ASSERT_OUTCOME(rig.extend(first, extensions[row].then), extensions[row].outcome);
    ASSERT_OUTCOME(rig.release(first), "ended");
    ASSERT_TEXT(rig.free(), all_free);
}

TEST(a_release_answers_the_extension_that_waits) {
    Rig rig;
    const Result& job = rig.create("nodes=1");
    const Result& other = rig.create("nodes=3", "b");
    const Result& more = rig.extend(job, "nodes=1");
    ASSERT_OUTCOME(more, "waits");
    ASSERT_OUTCOME(rig.release(job), "ended");
    ASSERT_OUTCOME(more, "cancelled");
    ASSERT_OUTCOME(rig.extend(other, "nodes=1"), "n1,n2,n3,n0 0-3;0-3;0-3;0-3 slots=4");
}

TEST(an_extension_that_another_has_made_hopeless_stops_waiting) {
    Rig rig;
    const Result& job = rig.create("cpus=4");
    const Result& other = rig.create("cpus=12", "b");
    const Result& first = rig.extend(job, "cpus=8");
    const Result& second = rig.extend(job, "cpus=8");
    rig.release(other);
    ck_assert_int_eq(first.status, PMIX_SUCCESS);
    ASSERT_OUTCOME(second, "never");
}

TEST(a_loan_is_open_only_for_its_time) {
    Rig rig;
    const Result& lender = rig.create("nodes=4");
    rig.release(lender, "list=n1 lend=100");
    ASSERT_OUTCOME(rig.create("nodes=1 now", "b"), "busy");
    const Result& too_long = rig.create("nodes=1 time=101 now", "b");
    ASSERT_CONTAINS(too_long.reason,
                    "only lent, by allocation 1, and can be had for at most 1m40s");
    ASSERT_OUTCOME(rig.extend(lender, "cpus=1 now"), "never");

    const Result& borrower = rig.create("nodes=1 time=80", "b");
    ASSERT_OUTCOME(borrower, "n1 0-3 slots=1");
    ASSERT_OUTCOME(rig.extend(borrower, "time=21"), "busy");
    ASSERT_OUTCOME(rig.extend(borrower, "time=10"), "n1 0-3 slots=1");
    ASSERT_OUTCOME(rig.reacquire(lender, "now"), "busy");

    const Result& back = rig.reacquire(lender);
    rig.pass(99);
    ASSERT_OUTCOME(back, "waits");
    rig.pass(1);
    ASSERT_OUTCOME(back, lender.holds);
    ASSERT_TEXT(rig.events.at(0), "+90 expire 2 10");
}

TEST(a_lender_who_asks_comes_before_the_next_borrower) {
    Rig rig;
    const Result& lender = rig.create("nodes=4");
    rig.release(lender, "lend=100");
    const Result& borrower = rig.create("nodes=4 time=10", "b");
    const Result& next = rig.create("nodes=1 time=10", "c");
    const Result& back = rig.reacquire(lender);
    rig.release(borrower);
    ASSERT_OUTCOME(back, lender.holds);
    ASSERT_OUTCOME(next, "waits");
}

TEST(a_loan_is_kept_past_its_time_and_ends_with_its_lender) {
    Rig rig;
    const Result& lender = rig.create("nodes=4");
    rig.release(lender, "list=n0,n1 lend=10");
    rig.pass(1000);
    const Result& other = rig.create("list=n0 time=1", "b");
    ASSERT_OUTCOME(other, "waits");
    ASSERT_OUTCOME(rig.reacquire(lender, "list=n1"), "n1,n2,n3 0-3;0-3;0-3 slots=3");
    ASSERT_OUTCOME(rig.release(lender, "nodes=3"), "  slots=0");
    rig.release(lender);
    ASSERT_OUTCOME(other, "n0 0-3 slots=1");
}

TEST(an_id_is_a_capability) {
    Rig rig(two_racks, low());
    const Result& job = rig.create("cpus=8 name=job");
    const auto shrink = [&](const std::string& credentials, const std::string& who) {
        return rig.ask(PMIX_ALLOC_RELEASE, "cpus=1 " + credentials, who).status;
    };
    ck_assert_int_eq(job.id.size(), 2 + 32);
    ck_assert_int_eq(shrink("id=1", "b"), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(shrink("id=1", "another-of-the-same-user"), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(shrink("id=1.", "b"), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(shrink("id=" + job.id + "0", "a"), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(shrink("id=1 key=open-barley", "b"), PMIX_ERR_NO_PERMISSIONS);
    ck_assert_int_eq(shrink("id=2" + job.id.substr(1), "a"), PMIX_ERR_NOT_FOUND);
    ck_assert_int_eq(shrink("id=x" + job.id, "a"), PMIX_ERR_NOT_FOUND);
    ck_assert_int_eq(shrink("id=" + job.id, "b"), PMIX_SUCCESS);
    ck_assert_int_eq(shrink("id=1", "a"), PMIX_SUCCESS);
    ck_assert_int_eq(shrink("id=1 key=open-sesame", "b"), PMIX_SUCCESS);

    std::string seen = rig.logged;
    for (const char* key : {PMIX_QUERY_ALLOC_STATUS, ALLOT_QUERY_LIST, ALLOT_QUERY_STATE,
                            ALLOT_QUERY_R, ALLOT_QUERY_SLOTS})
        seen += rig.query(key, "id=" + job.id);
    ASSERT_CONTAINS(seen, "granted: allocation 1 has 2 nodes, 5 cores");
    ck_assert(seen.find(job.id.substr(2)) == std::string::npos);
    ck_assert(seen.find("open-") == std::string::npos);
}

TEST(no_id_means_the_callers_only_allocation) {
    Rig rig;
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, ""), "not found");
    rig.create("nodes=1", "b");
    rig.create("nodes=1");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_EXTEND, "nodes=1"), "n1,n2 0-3;0-3 slots=2");
    const Result& second = rig.create("nodes=1");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, ""), "bad");
    rig.release(second);
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, ""), "ended");
    ASSERT_TEXT(rig.free(), "cores=12 gpus=6 memory=48 ssd=200");
}

TEST(only_an_ephemeral_allocation_ends_with_its_namespace) {
    Rig rig;
    rig.create("nodes=1 name=lasting");
    rig.create("nodes=1 name=brief ephemeral");
    rig.scheduler().depart("a", 0);
    ASSERT_CONTAINS(rig.status("brief"), "granted");
    rig.scheduler().depart("a", std::nullopt);
    ASSERT_TEXT(rig.status("brief"), "released: allocation 2 ended with its namespace");
    ASSERT_CONTAINS(rig.status("lasting"), "granted");
}

TEST(a_users_text_cannot_forge_a_line_of_the_log) {
    Rig rig(two_racks, low());
    rig.create("nodes=1", "a\nallocation 9 has expired");
    ASSERT_TEXT(rig.logged, "new from 'a\\x0aallocation 9 has expired':0, user 1000: granted: "
                            "allocation 1 has 1 node, 4 cores, 2 GPUs on n0\n");
}

} // namespace
} // namespace allot::plugin
