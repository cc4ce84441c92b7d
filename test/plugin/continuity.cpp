// A restart or a reload changes nothing for those who wait, and for what runs.

#include "test/plugin/state_file.hpp"

#include <memory>

namespace allot::plugin {
namespace {

constexpr double hour = 3600;
const std::string four_nodes = "{version: 1, nodes: {hosts: 'n[0-3]', cores: 2}}";

/// A rig that can be restarted from its state file.
class Server {
public:
    explicit Server(Settings settings = {}, const std::string& cluster = four_nodes)
        : settings_(std::move(settings)), rig_(std::make_unique<Rig>(cluster, settings_)) {}

    Rig* operator->() { return rig_.get(); }
    void save() { file_.save(*rig_); }
    void restart(const std::string& cluster = four_nodes, double down_for = 0) {
        rig_->scheduler().refuse_all_waiting(PMIX_ERR_UNREACH, "the server has stopped");
        rig_ = std::make_unique<Rig>(cluster, settings_, file_.save_and_load(*rig_),
                                     rig_->scheduler().now() + down_for);
        rig_->pass(0);
    }
    /// Tests with two rows try both.
    void reload_or_restart(int row, const std::string& cluster = four_nodes) {
        row == 0 ? rig_->reload(cluster) : restart(cluster);
    }
    std::string state(const std::string& name) {
        const std::string status = rig_->status(name);
        return status.substr(0, status.find(':'));
    }

private:
    Settings settings_;
    StateFile file_;
    std::unique_ptr<Rig> rig_;
};

/// Leaves all nodes free, with a long job that must wait until after the maintenance.
void plan_maintenance(Server& server) {
    const Result first = server->create("nodes=4 time=3600");
    const Result second = server->create("nodes=4 time=1800 nowait");
    server->create("nodes=4 time=172800 nowait name=long");
    server->create("list=n[0-3] time=7200 begin=now+10800 nowait name=maintenance");
    server->release(first);
    server->release(second);
}

TEST_ROWS(a_lower_priority_does_not_take_what_is_kept, 2) {
    Server server;
    const Result first = server->create("nodes=2 time=3600");
    const Result second = server->create("nodes=2 time=3600");
    server->create("nodes=2 time=360000 nowait priority=-10 name=low");
    server->create("nodes=4 time=3600 nowait name=wide");
    server->release(second);
    server.reload_or_restart(row);
    ASSERT_CONTAINS(server->status("low"), "kept for request 4");
    server->release(first);
    ASSERT_TEXT(server.state("wide"), "granted");
}

TEST_ROWS(maintenance_keeps_its_nodes_even_through_a_mistake_in_the_file, 2) {
    Server server;
    plan_maintenance(server);
    const std::string planned = server->status("long");
    for (const std::string& cluster : {four_nodes, edited(four_nodes, "0-3", "0-1"), four_nodes})
        server.reload_or_restart(row, cluster);
    ASSERT_TEXT(server->status("long"), planned);
    server->pass(3 * hour);
    ASSERT_TEXT(server.state("maintenance"), "granted");
}

TEST(a_start_that_was_missed_does_not_run_into_maintenance) {
    Server server;
    server->create("nodes=4 time=3600");
    server->create("nodes=4 time=3600 nowait name=missed");
    server->create("list=n[0-3] time=7200 begin=now+10800 nowait name=maintenance");
    server.restart(four_nodes, 2.5 * hour);
    ASSERT_CONTAINS(server->status("missed"), "kept for request 3");
    server->pass(hour / 2);
    ASSERT_TEXT(server.state("maintenance"), "granted");
}

TEST_ROWS(a_start_is_not_taken_by_a_later_begin_time, 2) {
    Server server({.grace = 0});
    server->create("nodes=4 time=3600");
    server->create("nodes=4 time=7200 nowait name=first");
    server->create("nodes=4 time=600 begin=now+5400 nowait");
    server.reload_or_restart(row, edited(four_nodes, "cores: 2", "cores: 2, properties: [new]"));
    ASSERT_CONTAINS(server->status("first"), "estimated start in 1h");
    server->pass(hour);
    ASSERT_TEXT(server.state("first"), "granted");
}

TEST_ROWS(a_reservation_moves_when_its_nodes_no_longer_suit, 2) {
    const std::string cluster = "{version: 1, nodes: {hosts: 'n[0-3]', cores: 2}, "
                                "queues: {q: {requires: 'host:n[0-1]'}}}";
    Server server({}, cluster);
    server->create("nodes=2 queue=q time=60 begin=now+600 nowait name=planned");
    server.reload_or_restart(row, edited(cluster, "host:n[0-1]", "host:n[2-3]"));
    ASSERT_OUTCOME(server->create("list=n2 time=3600 now"), "busy");
    ASSERT_OUTCOME(server->create("list=n0 time=3600 now"), "n0 0-1 slots=1");
}

struct Mistake {
    const char* right;
    const char* wrong;
    const char* reason;
};

const Mistake mistakes[] = {
    {"0-3", "0-1", "2 nodes fit, of 4 needed"},
    {"main:", "mian:", "there is no queue 'main'"},
    {"max_time: 2h", "max_time: 2m", "past the 2m that queue 'main' allows"},
};

TEST_ROWS(what_the_cluster_cannot_hold_waits_for_the_correction, 2 * std::size(mistakes)) {
    const std::string cluster =
        "{version: 1, nodes: {hosts: 'n[0-3]', cores: 2}, queues: {main: {max_time: 2h}}}";
    const Mistake& mistake = mistakes[row / 2];
    Server server({}, cluster);
    const Result first = server->create("nodes=1");
    server->create("nodes=4 queue=main time=600 nowait name=wide");
    server->create("nodes=1 after=2 nowait name=next");
    server->create("nodes=4 queue=main time=600 nowait name=unwanted");
    server.reload_or_restart(row % 2, edited(cluster, mistake.right, mistake.wrong));
    server->release(first);
    ASSERT_CONTAINS(server->status("wide"), "pending: the cluster has changed and cannot hold it");
    ASSERT_CONTAINS(server->status("wide"), mistake.reason);
    ASSERT_CONTAINS(server->query(ALLOT_QUERY_LIST, "id=2"), R"("cause":"cluster")");
    ck_assert_int_eq(server->create("nodes=4 queue=main time=600").answers, 1);
    ASSERT_OUTCOME(server->ask(ALLOT_CANCEL, "name=unwanted"), "ended");

    server.reload_or_restart(row % 2, cluster);
    ASSERT_TEXT(server.state("wide"), "granted");
    ASSERT_TEXT(server.state("next"), "pending");
    ASSERT_TEXT(server.state("unwanted"), "refused");
}

TEST(a_hard_request_that_the_cluster_cannot_hold_waits_too) {
    Rig rig(two_racks, {.inline_work = 1});
    const Result& first = rig.create("nodes=1");
    const Result& wide = rig.create("nodes=4 name=wide");
    rig.reload(edited(two_racks, "0-3", "0-1"));
    rig.release(first);
    ASSERT_CONTAINS(rig.status("wide"), "cannot hold it");
    rig.reload(two_racks);
    ck_assert(!wide.waits() && wide.status == PMIX_SUCCESS);
}

TEST(a_waiter_does_not_become_overdue_by_a_restart) {
    Server server({.order = OrderName::short_first});
    const Result first = server->create("nodes=4 time=36000");
    server->create("nodes=4 time=7200 nowait name=long");
    server->pass(2 * hour);
    server.restart();
    server->create("nodes=4 time=60 nowait name=short");
    server->release(first);
    ASSERT_TEXT(server.state("short"), "granted");
}

TEST(only_the_latest_history_is_kept) {
    Server server({.max_history = 2});
    for (int round = 0; round < 3; ++round) {
        server->release(server->create("cpus=1"));
        server.save();
    }
    server.restart();
    ASSERT_TEXT(server->query(PMIX_QUERY_ALLOC_STATUS, "id=1"), "not found");
    ASSERT_TEXT(server->query(PMIX_QUERY_ALLOC_STATUS, "id=2"), "released: allocation 2 has ended");
}

TEST(ranks_that_nobody_claims_keep_their_slots_for_the_stated_time) {
    Server server;
    const Result held = server->create("nodes=4 run=app");
    server.save();
    server->ask(ALLOT_END_STEP, "step=1 ranks=0");
    server.restart();
    ASSERT_CONTAINS(server->ask(ALLOT_START_STEP, "slots=2 id=" + held.id).reason, "has 1 idle");
    ck_assert_int_eq(server->ask(ALLOT_START_STEP, "id=" + held.id).step, 2);
    server->ask(ALLOT_END_STEP, "step=2");

    const Result& release = server->release(held);
    server->pass(ALLOT_RECONNECT_SECONDS + Settings().grace - 1);
    ck_assert(release.waits() && server->events.empty());
    server->pass(1);
    ASSERT_OUTCOME(release, "ended");
    ASSERT_OUTCOME(server->create("cpus=1 after=1"), "cancelled");
}

TEST_ROWS(a_step_that_is_taken_over_goes_on_and_so_does_its_ephemeral_allocation, 2) {
    Server server;
    server->create(row == 0 ? "nodes=4 ephemeral run=app" : "nodes=4 ephemeral", "a1");
    if (row == 1)
        server->ask(ALLOT_START_STEP, "", "a1");
    server->create("cpus=1 after=1 nowait name=next", "b");
    server.restart();
    ASSERT_OUTCOME(server->ask(ALLOT_START_STEP, "step=1", "b"), "not yours");
    server->ask(ALLOT_START_STEP, "step=1", "a2");
    server->pass(hour);
    ASSERT_TEXT(server.state("next"), "pending");
    server->ask(ALLOT_END_STEP, "step=1 code=0", "a2");
    ASSERT_TEXT(server.state("next"), "granted");
}

TEST(a_step_that_cannot_be_saved_is_not_started) {
    Server server;
    const Result held = server->create("nodes=2");
    server->ask(ALLOT_START_STEP, "slots=1");
    server.save();
    server->ask(ALLOT_START_STEP, "slots=1");
    server->scheduler().saves().begin();
    server->scheduler().saves().undo({held.number});
    ck_assert(server->scheduler().steps().find(1) && !server->scheduler().steps().find(2));
    server.restart();
    ck_assert_int_eq(server->scheduler().steps().all().size(), 1);
}

TEST(a_request_that_is_sent_again_is_carried_out_once) {
    Server server;
    const Result first = server->create("nodes=3 serial=1");
    server->release(first, "nodes=1 serial=2");
    server.restart();
    ck_assert_int_eq(server->ask(ALLOT_RESUME, "").status, PMIX_SUCCESS);
    ASSERT_TEXT(server->create("nodes=3 serial=1").id, first.id);
    ASSERT_CONTAINS(server->release(first, "nodes=1 serial=2").holds, "n0,n1 ");
    ASSERT_CONTAINS(server->release(first, "nodes=1 serial=3 received=1").holds, "n0 ");
    ck_assert(!server->scheduler().reporter().receipts().find({"a", 0, 1000}, 1));
}

TEST_ROWS(a_waiter_keeps_its_place_whether_its_turn_or_its_caller_comes_first, 2) {
    Server server;
    const Result held = server->create("nodes=4", "c");
    server->create("nodes=4 ephemeral run=app serial=1");
    server->create("nodes=4 nowait name=later", "b");
    server.restart();
    if (row == 0)
        server->release(held);
    server->ask(ALLOT_RESUME, "");
    const Result& again = server->create("nodes=4 ephemeral run=app serial=1");
    server->reload(four_nodes);
    if (row == 1)
        server->release(held);
    server->pass(hour);
    ck_assert(again.number == 2 && again.step == 1);
    ASSERT_TEXT(server.state("later"), "pending");
    server->ask(ALLOT_END_STEP, "step=1");
    ASSERT_TEXT(server.state("later"), "granted");
}

TEST(a_waiter_that_ended_in_its_callers_absence_is_not_revived) {
    Server server;
    server->create("nodes=4", "c");
    server->create("nodes=4 timeout=10 serial=1");
    server.restart(four_nodes, 20);
    server.restart();
    server->ask(ALLOT_RESUME, "");
    ck_assert_int_eq(server->create("nodes=4 timeout=10 serial=1").status, PMIX_ERR_TIMEOUT);
}

TEST(what_is_kept_or_granted_for_a_caller_that_never_returns_is_freed) {
    Server server;
    const Result held = server->create("nodes=3", "c");
    server->create("nodes=1 ephemeral serial=1");
    server->create("nodes=3 serial=2");
    server->create("nodes=4 serial=3");
    server->create("nodes=4 nowait name=later", "b");
    server.restart();
    server->release(held);
    server.restart();
    server->pass(ALLOT_RECONNECT_SECONDS + Settings().grace - 1);
    ASSERT_TEXT(server.state("later"), "pending");
    server->pass(1);
    ASSERT_TEXT(server.state("later"), "granted");
    ck_assert_int_eq(server->ask(ALLOT_RESUME, "").status, PMIX_ERR_TIMEOUT);
}

TEST_ROWS(launch_cores_are_kept_until_their_job_is_back_or_has_stayed_away, 2) {
    Server server;
    const auto launch = [&] {
        server->scheduler().reserve(
            {"a", 0, 1000}, server->scheduler().ledger().cluster().hosts()[0], IdSet::parse("0-1"));
    };
    launch();
    server->scheduler().saves().begin();
    server->scheduler().saves().undo({});
    server->create("nodes=1 ephemeral");
    server->create("nodes=3 nowait name=later", "b");
    server.restart();
    server->pass(ALLOT_RECONNECT_SECONDS);
    ASSERT_TEXT(server.state("later"), "pending");
    if (row == 0)
        launch();
    server->pass(hour);
    ASSERT_TEXT(server.state("later"), row == 0 ? "pending" : "granted");
}

} // namespace
} // namespace allot::plugin
