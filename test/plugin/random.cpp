// Seeded runs of every directive. What each allocation has is worked out here vertex by vertex,
// with none of the ledger's or the occupancy's logic.

#include "test/plugin/odd_cluster.hpp"
#include "test/plugin/state_file.hpp"
#include "test/support/setting.hpp"

#include <fmt/core.h>

#include <random>

namespace allot::plugin {
namespace {

/// The amount of each leaf: 1, or bytes of a pool.
using Leaves = std::map<Vertex, Amount>;

void add_subtree(const Cluster& cluster, const Match& match, std::set<Vertex>& vertices) {
    for (PartId part = match.begin; part < match.end; ++part)
        vertices.insert({match.location, part});
    for (LocationId location = match.location + 1;
         match.begin == 0 && location < cluster.location(match.location).end; ++location)
        for (PartId part = 0; part < cluster.layout_of(location).parts.size(); ++part)
            vertices.insert({location, part});
}

Amount capacity(const Cluster& cluster, Vertex leaf) {
    return std::max<Amount>(cluster.part(leaf).size, 1);
}

/// Of the matches that are held, or of those whose loan is due at `due`.
Leaves leaves_of(const Cluster& cluster, const HoldingBuilder& owned, Time due = 0) {
    std::set<Vertex> whole;
    Leaves leaves;
    for (MatchId id = 0; id < owned.size(); ++id) {
        const OwnedMatch& match = owned.matches[id];
        if (match.lent_until == due && match.use == Use::whole)
            add_subtree(cluster, match, whole);
        if (match.lent_until == due && match.use == Use::drawn)
            leaves[{match.location, match.begin}] += match.amount;
    }
    for (const Vertex vertex : whole)
        if (vertex.part != 0 && cluster.part(vertex).end == vertex.part + 1)
            leaves[vertex] = capacity(cluster, vertex);
    return leaves;
}

void add(Leaves& total, const Leaves& more) {
    for (const auto& [leaf, amount] : more)
        total[leaf] += amount;
}

/// Lent or not.
Leaves all_leaves_of(const Cluster& cluster, const HoldingBuilder& owned) {
    Leaves leaves;
    std::set<Time> dues;
    for (const OwnedMatch& match : owned.matches)
        dues.insert(match.lent_until);
    for (const Time due : dues)
        add(leaves, leaves_of(cluster, owned, due));
    return leaves;
}

class Run {
public:
    /// With `is_odd`, each reload and restart is onto another odd cluster.
    Run(unsigned seed, bool is_odd)
        : seed_(seed), is_odd_(is_odd), random_(seed), description_(next_description()),
          rig_(std::in_place, description_, settings()) {}

    void run() {
        for (int steps = 0; steps < 400; ++steps)
            step();
        finish();
    }

private:
    void step() {
        rig_->is_lazy = below(4) == 0;
        const int choice = below(100);
        const Allocation* allocation = any_allocation();
        if (choice < 25 || !allocation)
            rig_->create(shape() + terms() + one_of({"", "", " ephemeral"}), who());
        else if (choice < 75)
            change(*allocation, choice);
        else
            disturb(choice);
        check();
    }

    void finish() {
        rig_->is_lazy = false;
        for (const auto& [host, reason] : Drains(ledger().drains()))
            rig_->ask(ALLOT_UNDRAIN, "key=sesame list=" + host);
        rig_->pass(0);
        while (const Allocation* allocation = any_allocation()) {
            ASSERT_OUTCOME(rig_->ask(PMIX_ALLOC_RELEASE, id_of(*allocation)), "ended");
            check();
        }
        while (!rig_->scheduler().waiters().empty()) {
            Scheduler& scheduler = rig_->scheduler();
            const PendingRequest& waiter =
                scheduler.waiters().at(scheduler.waiters().all().begin()->second);
            if (!is_odd_ || waiter.standing != Standing::unfit)
                break;
            scheduler.refuse_waiting(waiter.ticket, PMIX_ERR_JOB_CANCELED, "it is given up");
        }
        for (const Result& result : rig_->results())
            if (result.answers != 1)
                ck_abort_msg("seed %u: a request still waits: %.3000s", seed_,
                             rig_->query(ALLOT_QUERY_LIST).c_str());
        ASSERT_TEXT(rig_->free(), Rig(description_).free());
        for (LocationId location = 0; location < cluster().locations().size(); ++location)
            ck_assert(ledger().occupancy().is_unused({location, 0}));
    }

    Settings settings() const {
        return {.search = {seed_ % 2 ? Policy::low : Policy::pack},
                .inline_work = seed_ % 5 == 4 ? 20U : 250'000U,
                .grace = seed_ % 3 * 5.0,
                .operator_key = "sesame",
                .user_max = {.cores = seed_ % 4 == 3 ? 10 : 0}};
    }
    std::string next_description() { return is_odd_ ? odd_cluster(random_) : two_racks; }
    const Ledger& ledger() { return rig_->scheduler().ledger(); }
    const Cluster& cluster() { return ledger().cluster(); }
    int below(int limit) { return static_cast<int>(random_() % limit); }
    std::string one_of(std::initializer_list<std::string> all) {
        return all.begin()[below(all.size())];
    }
    std::string who() { return one_of({"a1", "a2", "b", "c"}); }
    std::string node() { return fmt::format("n{}", below(4)); }
    static std::string id_of(const Allocation& allocation) {
        return fmt::format("key=sesame id={} ", allocation.terms.number);
    }

    const Allocation* any_allocation() {
        const auto& all = ledger().allocations();
        return all.empty() ? nullptr : &std::next(all.begin(), below(all.size()))->second;
    }

    std::string shape() {
        return one_of(
            {"nodes=1", "nodes=2", "cpus=1", "cpus=3", "cpus=3 threads",
             "list=" + node() + " cpus=2", "slots=2 gpus=1 mem=3000",
             "nodes=2 slot={label=io mem=5000} slot={label=work cpp=2 gpus=1}",
             "nodes=1 exclusive slot={label=io mem=1000} slot={label=work cpp=1+}",
             "nodes=2 cpus=2 storage=30000 reach=rack", "spec={type: rack, count: 1}",
             "spec={type: socket, count: 2}",
             "spec={type: rack, count: 1, exclusive: true, with: [{type: core, count: 5}]}"});
    }

    std::string terms() {
        const std::string time = one_of({"", " time=5", " time=20 warn=5", " time=100"});
        return time + one_of({"", " now", " now", " timeout=15"});
    }

    std::string part() {
        return one_of({"", "nodes=1", "list=" + node(), "cpus=1", "cpus=3", "cpus=1 threads",
                       "these=1", "each=1", "slots=1", "label=io", "label=work"});
    }

    void change(const Allocation& allocation, int choice) {
        const std::string id = id_of(allocation);
        const Number number = allocation.terms.number;
        const bool may_grow = !rig_->scheduler().waiters().numbered(number).empty();
        const bool was_short = allocation.promise != nullptr;
        const Leaves before = all_leaves_of(cluster(), allocation.holding.open());
        if (choice < 33)
            return void(rig_->ask(PMIX_ALLOC_EXTEND, id + shape() + terms(), who()));
        const bool keeps_all = choice < 60;
        const Result& result =
            choice < 37 ? rig_->ask(PMIX_ALLOC_EXTEND, id + "time=10")
            : choice < 50
                ? rig_->ask(PMIX_ALLOC_RELEASE, id + part() + one_of({" lend=10", " lend=50"}))
            : choice < 60
                ? rig_->ask(PMIX_ALLOC_REAQUIRE, id + one_of({"", "now", "list=" + node()}))
                : rig_->ask(PMIX_ALLOC_RELEASE, id + part());
        const Allocation* left = ledger().find(number);
        if (!left || may_grow || was_short)
            return;
        const Leaves after = all_leaves_of(cluster(), left->holding.open());
        if (keeps_all || result.status != PMIX_SUCCESS)
            return require(after == before, "an allocation changed what it owns");
        for (const auto& [leaf, amount] : after)
            require(before.contains(leaf) && amount <= before.at(leaf),
                    "a release added something");
    }

    void disturb(int choice) {
        if (choice < 88) {
            rig_->pass(below(12));
        } else if (choice < 91) {
            rig_->ask(ALLOT_CANCEL, "", who());
        } else if (choice < 94) {
            rig_->scheduler().depart(who(), std::nullopt);
        } else if (choice < 96) {
            rig_->ask(below(3) == 0 ? ALLOT_DRAIN : ALLOT_UNDRAIN, "key=sesame list=" + node());
        } else if (choice < 97) {
            rig_->query(ALLOT_QUERY_LIST);
        } else if (choice < 98 || is_odd_) {
            change_cluster(below(3) == 0);
        }
    }

    /// Allocations that a waiter may add to are left out.
    std::map<Number, Hardware> promised() {
        std::map<Number, Hardware> all;
        for (const auto& [number, allocation] : ledger().allocations())
            if (rig_->scheduler().waiters().numbered(number).empty())
                all[number] = hardware_promised(cluster(), allocation);
        return all;
    }

    void change_cluster(bool restarts) {
        const std::map<Number, Hardware> before = promised();
        description_ = next_description();
        if (restarts) {
            const Snapshot saved = file_.save_and_load(*rig_);
            require(holds_the_ledger_of(*rig_, saved), "the state file differs from the ledger");
            const Time now = rig_->scheduler().now();
            rig_.emplace(description_, settings(), saved, now);
        } else {
            rig_->reload(description_);
        }
        for (const auto& [number, hardware] : before)
            if (const Allocation* allocation = ledger().find(number))
                require(hardware_promised(cluster(), *allocation) == hardware,
                        "a reload or restart changed what was promised");
        require(is_odd_ || rig_->logged.find("no longer has") == std::string::npos,
                "a reload or restart lost something");
    }

    void require(bool holds, const char* otherwise) {
        const std::string& log = rig_->logged;
        if (!holds)
            ck_abort_msg("seed %u: %s, after:\n%s", seed_, otherwise,
                         log.substr(log.size() - std::min<std::size_t>(log.size(), 1500)).c_str());
    }

    void check() {
        Leaves booked;
        std::map<Number, Leaves> held;
        for (const auto& [number, allocation] : ledger().allocations())
            add(booked, held[number] = leaves_of(cluster(), allocation.holding.open()));
        for (LocationId location = 0; location < cluster().locations().size(); ++location)
            for (Vertex leaf{location, 1}; leaf.part < cluster().part({location, 0}).end;
                 ++leaf.part)
                if (cluster().part(leaf).end == leaf.part + 1)
                    check_leaf(leaf, booked[leaf]);
        // A pool that has shrunk may have no room for a loan.
        for (const auto& [number, allocation] : ledger().allocations())
            for (const Loan& loan : allocation.holding.loans())
                if (!is_odd_)
                    check_loan(allocation, loan.due, held);
        if (is_odd_)
            check_shortfalls();
    }

    /// Nothing is missing unless all there is of it has been promised.
    void check_shortfalls() {
        Hardware unpromised = hardware_of(cluster());
        Hardware missing;
        for (const auto& [number, allocation] : ledger().allocations()) {
            for (const auto& [name, amount] : hardware_promised(cluster(), allocation))
                unpromised[name] -= amount;
            for (const auto& [name, amount] : hardware_missing(allocation))
                missing[name] += amount;
        }
        for (const auto& [name, amount] : missing)
            require(unpromised[name] + amount <= 0 || is_held_whole(name),
                    ("some of " + name + " is missing, yet some is free").c_str());
    }

    bool is_held_whole(const std::string& name) {
        const std::optional<LocationId> host =
            cluster().resolve_host(name.substr(0, name.find(' ')));
        return host && std::ranges::any_of(ledger().allocations(), [&](const auto& entry) {
                   return std::ranges::any_of(entry.second.holding.owned_holds(), [&](Hold hold) {
                       return hold.location == *host && hold.begin == 0 && hold.use == Use::whole;
                   });
               });
    }

    void check_leaf(Vertex leaf, Amount booked) {
        const Occupancy& occupancy = ledger().occupancy();
        const Amount left = cluster().part(leaf).size > 0 ? occupancy.left_in_pool(leaf)
                                                          : Amount{occupancy.is_unused(leaf)};
        require(booked <= capacity(cluster(), leaf), "something is booked twice");
        require(left == capacity(cluster(), leaf) - booked, "the occupancy is wrong");
    }

    /// There is room for the loan beside all who may stay past its time.
    void check_loan(const Allocation& lender, Time due, const std::map<Number, Leaves>& held) {
        for (auto [leaf, amount] : leaves_of(cluster(), lender.holding.open(), due)) {
            for (const auto& [number, leaves] : held)
                if (leaves.contains(leaf) && ledger().at(number).terms.end > due)
                    amount += leaves.at(leaf);
            require(amount <= capacity(cluster(), leaf), "a loan is held past its time");
        }
    }

    unsigned seed_;
    bool is_odd_;
    std::mt19937 random_;
    std::string description_;
    StateFile file_;
    std::optional<Rig> rig_;
};

/// ALLOT_SEEDS asks for more runs, and ALLOT_FIRST_SEED for others.
int seeds() {
    return test::setting("ALLOT_SEEDS", 10);
}

int first_seed() {
    return test::setting("ALLOT_FIRST_SEED", 0);
}

TEST_ROWS(nothing_is_booked_twice_and_all_comes_back, seeds()) {
    Run(first_seed() + row, false).run();
}

TEST_ROWS(what_was_promised_survives_reloads_and_restarts, seeds()) {
    Run(first_seed() + row, true).run();
}

/// Whatever arrives later, the oldest waiter starts no later than it was first told.
TEST_ROWS(the_oldest_waiter_is_never_delayed, seeds()) {
    std::mt19937 random(row);
    Rig rig(two_racks, {.grace = row % 2 * 3.0});
    Scheduler& scheduler = rig.scheduler();
    std::map<Ticket, Time> promised;
    for (int step = 0; step < 150; ++step) {
        const char* shapes[] = {"nodes=1", "nodes=3", "cpus=1", "cpus=5",
                                "slots=1 gpus=2 mem=9000"};
        const auto& all = scheduler.ledger().allocations();
        const auto choice = random() % 8;
        const auto seconds = 1 + random() % 30;
        if (choice < 5)
            rig.create(fmt::format("{} time={}", shapes[choice], seconds));
        else if (const auto at = random(); !all.empty())
            rig.ask(choice == 5 ? PMIX_ALLOC_RELEASE : PMIX_ALLOC_EXTEND,
                    fmt::format("id={} {}", std::next(all.begin(), at % all.size())->first,
                                choice == 5   ? ""
                                : choice == 6 ? "time=9"
                                              : "cpus=1 now"));
        if (!scheduler.waiters().all().empty()) {
            const Ticket oldest = scheduler.waiters().all().begin()->second;
            const Time start = scheduler.wait_status().start_of(oldest);
            ck_assert_msg(start <= promised.emplace(oldest, start).first->second, "seed %d", row);
            ck_assert_msg(start > scheduler.now(), "seed %d: it could start, but waits", row);
        }
        rig.pass(random() % 8);
    }
    ck_assert_int_gt(promised.size(), 3);
}

} // namespace
} // namespace allot::plugin
