// The operator changes the properties of nodes while the scheduler runs.

#include "test/plugin/state_file.hpp"

namespace allot::plugin {
namespace {

const Settings keyed{.operator_key = "sesame"};

const Result& set(Rig& rig, const std::string& text) {
    return rig.ask(ALLOT_SET_PROPERTIES, "key=sesame " + text);
}

std::string tried(Rig& rig, const std::string& constraint) {
    const Result& result = rig.create("cpus=1 now requires=" + constraint);
    if (result.status == PMIX_SUCCESS)
        rig.release(result);
    return result.outcome();
}

TEST(a_new_property_lets_a_waiter_in) {
    Rig rig(two_racks, keyed);
    set(rig, "list=n1 set=fast");
    rig.create("list=n1");
    const Result& waiter = rig.create("nodes=1 requires=fast");
    ASSERT_OUTCOME(waiter, "waits");
    set(rig, "list=n3 set=fast");
    ASSERT_OUTCOME(waiter, "n3 0-3 slots=1");
}

TEST(a_guaranteed_start_does_not_outlast_the_property_that_it_needs) {
    Rig rig(two_racks, keyed);
    set(rig, "list=n1,n2 set=fast");
    const Result& sooner = rig.create("list=n1 time=10");
    const Result& later = rig.create("list=n2 time=100");
    const Result& waiter = rig.create("nodes=1 time=10 requires=fast");
    set(rig, "list=n1 set=^fast");
    rig.release(sooner);
    ASSERT_OUTCOME(waiter, "waits");
    rig.release(later);
    ASSERT_OUTCOME(waiter, "n2 0-3 slots=1");
}

TEST(a_waiter_outlasts_a_time_with_no_node_that_suits_it) {
    Rig rig(two_racks, keyed);
    set(rig, "list=n1 set=fast");
    rig.create("list=n1");
    const Result& waiter = rig.create("nodes=1 requires=fast");
    set(rig, "list=n1 set=^fast");
    ASSERT_OUTCOME(waiter, "waits");
    set(rig, "list=n2 set=fast");
    ASSERT_OUTCOME(waiter, "n2 0-3 slots=1");
}

TEST(edits_lie_over_the_description_after_a_reload_and_a_restart) {
    const std::string cluster =
        edited(two_racks, "sockets: 2,", "properties: [a=1, b], sockets: 2,");
    Rig rig(cluster, keyed);
    set(rig, "list=n2 set=a=2 set=^b");
    set(rig, "list=n2 set=a=3");
    Rig restarted(cluster, {}, StateFile().save_and_load(rig));
    rig.reload(cluster);
    for (Rig* each : {&rig, &restarted}) {
        ASSERT_TEXT(tried(*each, "a=3"), "n2 0 slots=1");
        ASSERT_TEXT(tried(*each, "^b"), "n2 0 slots=1");
        ASSERT_TEXT(tried(*each, "a=2"), "never");
        ASSERT_OUTCOME(each->create("nodes=4 requires=a=1"), "never");
    }
}

TEST(an_edit_that_cannot_be_saved_is_undone) {
    Rig rig(two_racks, keyed);
    StateFile file;
    set(rig, "list=n1 set=a=1");
    file.save(rig);
    set(rig, "list=n1,n2 set=a=2 set=^cores");
    rig.scheduler().saves().begin();
    rig.scheduler().saves().undo({});
    ASSERT_TEXT(tried(rig, "a=1"), "n1 0 slots=1");
    ASSERT_TEXT(tried(rig, "a=2"), "never");
    ASSERT_TEXT(tried(rig, "^cores"), "never");
    ck_assert(holds_the_ledger_of(rig, file.save_and_load(rig)));
}

const std::pair<const char*, const char*> refused_edits[] = {
    {"list=n1 set=a", "not yours"},
    {"key=sesame list=n1,n9 set=a", "not found"},
    {"key=sesame list=n1", "bad"},
    {"key=sesame set=a", "bad"},
    {"key=sesame list=n1 set=a set=b>1", "bad"},
    {"key=sesame list=n1 set=a set=^b=1", "bad"},
    {"key=sesame list=n1 set=a set=host:n1", "bad"},
};

TEST_ROWS(a_refused_edit_changes_nothing, std::size(refused_edits)) {
    Rig rig(two_racks, keyed);
    ASSERT_OUTCOME(rig.ask(ALLOT_SET_PROPERTIES, refused_edits[row].first),
                   refused_edits[row].second);
    ASSERT_TEXT(tried(rig, "a"), "never");
}

} // namespace
} // namespace allot::plugin
