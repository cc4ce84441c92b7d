// Seeded runs of every directive. What each allocation has is worked out here vertex by vertex,
// with none of the ledger's or the occupancy's logic.

#include "test/plugin/rig.hpp"

#include <fmt/core.h>

#include <cstdlib>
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
Leaves leaves_of(const Cluster& cluster, const OwnedResources& owned, Time due = 0) {
    std::set<Vertex> whole;
    Leaves leaves;
    for (MatchId id = 0; id < owned.size(); ++id) {
        const Match& match = owned.placement.matches[id];
        if (owned.lent_until[id] == due && match.use == Use::whole)
            add_subtree(cluster, match, whole);
        if (owned.lent_until[id] == due && match.use == Use::drawn)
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
Leaves all_leaves_of(const Cluster& cluster, const OwnedResources& owned) {
    Leaves leaves;
    for (const Time due : std::set(owned.lent_until.begin(), owned.lent_until.end()))
        add(leaves, leaves_of(cluster, owned, due));
    return leaves;
}

class Run {
public:
    explicit Run(unsigned seed)
        : seed_(seed), random_(seed),
          rig_(two_racks, {.search = {seed % 2 ? Policy::low : Policy::pack},
                           .inline_work = seed % 5 == 4 ? 20U : 250'000U,
                           .grace = seed % 3 * 5.0,
                           .operator_key = "sesame",
                           .user_max = {.cores = seed % 4 == 3 ? 10 : 0}}) {}

    void step() {
        rig_.is_lazy = below(4) == 0;
        const int choice = below(100);
        const Allocation* allocation = any_allocation();
        if (choice < 25 || !allocation)
            rig_.create(shape() + terms() + one_of({"", "", " ephemeral"}), who());
        else if (choice < 75)
            change(*allocation, choice);
        else
            disturb(choice);
        check();
    }

    void finish() {
        rig_.is_lazy = false;
        rig_.ask(ALLOT_UNDRAIN, "list=n[0-3] key=sesame");
        rig_.pass(0);
        while (const Allocation* allocation = any_allocation()) {
            ASSERT_OUTCOME(rig_.ask(PMIX_ALLOC_RELEASE, id_of(*allocation)), "ended");
            check();
        }
        for (const Result& result : rig_.results())
            ck_assert_msg(result.answers == 1, "seed %u: request %d still waits", seed_,
                          static_cast<int>(result.ticket));
        ASSERT_TEXT(rig_.free(), all_free);
        for (LocationId location = 0; location < cluster().locations().size(); ++location)
            ck_assert(ledger().occupancy().is_unused({location, 0}));
    }

private:
    const Ledger& ledger() { return rig_.scheduler().ledger(); }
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
        const bool may_grow = !rig_.scheduler().waiters().numbered(number).empty();
        const Leaves before = all_leaves_of(cluster(), allocation.holding.owned());
        if (choice < 33)
            return void(rig_.ask(PMIX_ALLOC_EXTEND, id + shape() + terms(), who()));
        const bool keeps_all = choice < 60;
        const Result& result =
            choice < 37 ? rig_.ask(PMIX_ALLOC_EXTEND, id + "time=10")
            : choice < 50
                ? rig_.ask(PMIX_ALLOC_RELEASE, id + part() + one_of({" lend=10", " lend=50"}))
            : choice < 60
                ? rig_.ask(PMIX_ALLOC_REAQUIRE, id + one_of({"", "now", "list=" + node()}))
                : rig_.ask(PMIX_ALLOC_RELEASE, id + part());
        const Allocation* left = ledger().find(number);
        if (!left || may_grow)
            return;
        const Leaves after = all_leaves_of(cluster(), left->holding.owned());
        if (keeps_all || result.status != PMIX_SUCCESS)
            return require(after == before, "an allocation changed what it owns");
        for (const auto& [leaf, amount] : after)
            require(before.contains(leaf) && amount <= before.at(leaf),
                    "a release added something");
    }

    void disturb(int choice) {
        if (choice < 88) {
            rig_.pass(below(12));
        } else if (choice < 91) {
            rig_.ask(ALLOT_CANCEL, "", who());
        } else if (choice < 94) {
            rig_.scheduler().depart(who(), std::nullopt);
        } else if (choice < 97) {
            rig_.ask(below(3) == 0 ? ALLOT_DRAIN : ALLOT_UNDRAIN, "key=sesame list=" + node());
        } else if (choice < 98) {
            rig_.query(ALLOT_QUERY_LIST);
        } else {
            rig_.reload(two_racks);
            require(rig_.logged.find("no longer has") == std::string::npos,
                    "a reload lost something");
        }
    }

    void require(bool holds, const char* otherwise) {
        const std::string& log = rig_.logged;
        if (!holds)
            ck_abort_msg("seed %u: %s, after:\n%s", seed_, otherwise,
                         log.substr(log.size() - std::min<std::size_t>(log.size(), 1500)).c_str());
    }

    void check() {
        Leaves booked;
        std::map<Number, Leaves> held;
        for (const auto& [number, allocation] : ledger().allocations())
            add(booked, held[number] = leaves_of(cluster(), allocation.holding.owned()));
        for (LocationId location = 0; location < cluster().locations().size(); ++location)
            for (Vertex leaf{location, 1}; leaf.part < cluster().part({location, 0}).end;
                 ++leaf.part)
                if (cluster().part(leaf).end == leaf.part + 1)
                    check_leaf(leaf, booked[leaf]);
        for (const auto& [number, allocation] : ledger().allocations())
            for (const Loan& loan : allocation.holding.loans())
                check_loan(allocation, loan.due, held);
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
        for (auto [leaf, amount] : leaves_of(cluster(), lender.holding.owned(), due)) {
            for (const auto& [number, leaves] : held)
                if (leaves.contains(leaf) && ledger().at(number).terms.end > due)
                    amount += leaves.at(leaf);
            require(amount <= capacity(cluster(), leaf), "a loan is held past its time");
        }
    }

    unsigned seed_;
    std::mt19937 random_;
    Rig rig_;
};

/// ALLOT_SEEDS asks for a longer run.
int seeds() {
    const char* asked = std::getenv("ALLOT_SEEDS");
    return asked ? std::atoi(asked) : 10;
}

TEST_ROWS(nothing_is_booked_twice_and_all_comes_back, seeds()) {
    Run run(row);
    for (int step = 0; step < 400; ++step)
        run.step();
    run.finish();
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
            const Time start = scheduler.queue().start_of(oldest);
            ck_assert_msg(start <= promised.emplace(oldest, start).first->second, "seed %d", row);
            ck_assert_msg(start > scheduler.now(), "seed %d: it could start, but waits", row);
        }
        rig.pass(random() % 8);
    }
    ck_assert_int_gt(promised.size(), 3);
}

} // namespace
} // namespace allot::plugin
