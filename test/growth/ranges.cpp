// A range of nodes grows through the parent, and gives way before borrowed nodes go back.

#include "test/growth/child.hpp"

namespace allot::plugin {

TEST(a_range_that_must_borrow_its_minimum_asks_for_the_rest_with_it) {
    Child child(4);
    const Result& range = child.rig.create("nodes=1-3 gpus=2");
    ASSERT_TEXT(child.told(), "#1: 3 of g[0-3], or 1");
    child.supply(1, "g[0-1]");
    ASSERT_CONTAINS(range.outcome(), "g0,g1");
    ASSERT_TEXT(child.told(100), "");
}

TEST(an_elastic_range_starts_on_what_is_there_and_keeps_asking) {
    Child child(4);
    const Result& range = child.rig.create("nodes=1-5 elastic");
    ASSERT_CONTAINS(range.outcome(), "n0,n1");
    ASSERT_TEXT(child.told(100), "#1: 3 of n[2-9],g[0-3],big[0-1], or 1");
    child.supply(1, "n2");
    ASSERT_CONTAINS(child.rig.events.back(), "offer");
    child.rig.extend(range, "nodes=1");
    ASSERT_CONTAINS(child.told(2), "#2: 2 of n[3-9]");
    child.rig.release(range);
    ASSERT_CONTAINS(child.told(2), "withdraw #2");
}

TEST(an_offer_that_is_not_taken_is_not_repeated) {
    Child child(4, 0);
    child.rig.create("nodes=1-3 elastic");
    child.told(2);
    child.supply(1, "n2");
    ASSERT_TEXT(child.told(4), "");
    ASSERT_TEXT(child.told(100), "give back n2");
}

TEST(an_extension_sets_a_new_range_and_is_granted_nothing) {
    Child child(4, 0);
    const Result& range = child.rig.create("nodes=2");
    ASSERT_TEXT(child.told(2), "");
    ASSERT_CONTAINS(child.rig.extend(range, "nodes=1-3 elastic").outcome(), "n0,n1");
    ASSERT_CONTAINS(child.told(2), "#1: 1 of n[2-9]");
    ASSERT_CONTAINS(child.rig.extend(range, "nodes=1-2 elastic").outcome(), "n0,n1");
    ASSERT_CONTAINS(child.told(10), "withdraw #1");
}

TEST(an_elastic_range_is_told_before_its_borrowed_nodes_go) {
    Child child(1, 60, {.max_seconds = 200});
    const Result& range = child.rig.create("nodes=1-3 elastic");
    child.told(2);
    child.supply(1, "n2", child.now() + 200);
    child.rig.extend(range, "nodes=1");
    child.told(165);
    ck_assert(child.notices.all.empty());
    child.told(10);
    ck_assert_uint_eq(child.notices.all.size(), 1);
    ck_assert(child.notices.all[0].code == ALLOT_EVENT_SHRINK &&
              child.notices.all[0].nodes == "n2");
}

} // namespace allot::plugin
