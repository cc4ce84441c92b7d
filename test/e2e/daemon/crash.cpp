// Kills allotd at a random moment, again and again, and compares what its clients were told with
// what comes back. A request that was never answered may have been done or not, but not in part.

#include "attrs/keys.hpp"
#include "test/e2e/daemon/stress.hpp"
#include "test/e2e/support/client.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <list>
#include <thread>

namespace allot::test {
namespace {

using Json = nlohmann::json;
using Clock = std::chrono::steady_clock;

constexpr int client_count = 4;
constexpr int allocations_of_client = 4;
constexpr int first_seconds = 1'000'000;
constexpr int more_seconds = 100;

/// One place for an allocation, as its client knows it. It is empty while `id` is.
struct Held {
    std::string id;
    Cores cores;
    int seconds = 0;
    bool lends = false;

    std::int64_t number() const { return std::stoll(id); }
};

/// A request, and what it does if it is granted.
struct Change {
    pmix_alloc_directive_t directive;
    InfoArray attributes;
    int cores = 0;
    int seconds = 0;
    bool toggles_loan = false;
};

struct Sent {
    Held* held; ///< null for a drain or undrain
    Change change;
    std::string name;
    Client::Ticket ticket;
};

bool nested(const Cores& one, const Cores& other) {
    return std::ranges::includes(one, other) || std::ranges::includes(other, one);
}

Clock::duration time_of(const std::function<void()>& work) {
    const Clock::time_point start = Clock::now();
    work();
    return Clock::now() - start;
}

class CrashTest {
public:
    void round() {
        {
            std::list<Client> clients;
            while (clients.size() < client_count)
                clients.emplace_back(daemon_);
            compare(clients.front());
            // Timed by the machine's own pace, so that a slow disk does not spoil the test.
            const int batches = dice_.between(1, 8);
            const auto batch_time = time_of([&] {
                                        for (int batch = 0; batch < batches; ++batch)
                                            ask_all(clients);
                                    }) /
                                    batches;
            const std::jthread killer(
                [pid = daemon_.process().pid(), life = part_of(2 * batch_time)] {
                    std::this_thread::sleep_for(life);
                    kill(pid, SIGKILL);
                });
            while (doubts_.empty())
                ask_all(clients);
        }
        ck_assert_int_eq(daemon_.stop(SIGKILL), 128 + SIGKILL);
        if (dice_.one_in(4))
            kill_during_recovery();
        start_time_ = time_of([&] { daemon_.start(); });
    }

    void finish() {
        Client client(daemon_);
        compare(client);
        for (const Held& held : places_)
            if (!held.id.empty())
                ASSERT_STATUS(client.release(held.id), PMIX_SUCCESS);
        ck_assert(Json::parse(client.ask(ALLOT_QUERY_LIST))["allocations"].empty());
        fmt::print("{} changes acknowledged; of those in doubt, {} were done and {} were not\n",
                   acknowledged_, done_in_doubt_, undone_in_doubt_);
    }

private:
    Clock::duration part_of(Clock::duration whole) { return whole * dice_.between(0, 1000) / 1000; }

    void kill_during_recovery() {
        const ScratchFolder& folder = daemon_.folder();
        const Process brief(daemon_.launch(
            "allotd", {"--state", folder.path("state.db"), "--cluster", folder.path("cluster")}));
        std::this_thread::sleep_for(part_of(start_time_));
    }

    Change change_for(const Held& held) {
        const int count = dice_.between(1, 5);
        if (held.id.empty())
            return {PMIX_ALLOC_NEW,
                    {{PMIX_ALLOC_NUM_CPUS, count}, {PMIX_ALLOC_TIME, first_seconds}},
                    count,
                    first_seconds};
        const int size = static_cast<int>(held.cores.size());
        const int choice = dice_.between(0, 5);
        if (choice == 0)
            return {PMIX_ALLOC_EXTEND, {{PMIX_ALLOC_TIME, more_seconds}}, 0, more_seconds};
        if (choice == 1 && held.lends)
            return {PMIX_ALLOC_REAQUIRE, {}, 1, 0, true};
        if (choice == 1 && size > 1)
            return {
                PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_NUM_CPUS, 1}, {key_lend, 10'000}}, -1, 0, true};
        if (choice == 2 && size > count)
            return {PMIX_ALLOC_RELEASE, {{PMIX_ALLOC_NUM_CPUS, count}}, -count};
        if (choice < 5)
            return {PMIX_ALLOC_EXTEND, {{PMIX_ALLOC_NUM_CPUS, count}}, count};
        return {PMIX_ALLOC_RELEASE, {}, -size};
    }

    Sent send(Client& client, int index) {
        Held* held = nullptr;
        Change change{static_cast<pmix_alloc_directive_t>(drained_ ? ALLOT_UNDRAIN : ALLOT_DRAIN),
                      {{PMIX_ALLOC_NODE_LIST, "n16"}, {ALLOT_KEY, daemon_.key()}}};
        if (index != 0 || !dice_.one_in(5)) {
            held = &places_[index * allocations_of_client +
                            dice_.between(0, allocations_of_client - 1)];
            change = change_for(*held);
        }
        const std::string name = fmt::format("request{}", ++requests_);
        change.attributes.add(PMIX_ALLOC_REQ_ID, name).add(PMIX_IMMEDIATE, true);
        if (held != nullptr && !held->id.empty())
            change.attributes.add(PMIX_ALLOC_ID, held->id);
        return {held, change, name, client.post(change.directive, change.attributes)};
    }

    void ask_all(std::list<Client>& clients) {
        std::vector<Sent> batch;
        for (Client& client : clients)
            batch.push_back(send(client, static_cast<int>(batch.size())));
        for (auto client = clients.begin(); const Sent& sent : batch)
            note(sent, (client++)->wait(sent.ticket));
    }

    void note(const Sent& sent, const Reply& reply) {
        if (reply.status == PMIX_ERR_UNREACH)
            return doubts_.push_back(sent);
        if (reply.status == PMIX_ERR_RESOURCE_BUSY)
            return;
        ASSERT_STATUS(reply, PMIX_SUCCESS);
        ++acknowledged_;
        if (sent.held == nullptr) {
            drained_ = !drained_;
            return;
        }
        if (sent.held->id.empty()) {
            sent.held->id = reply.text(PMIX_ALLOC_ID);
            ck_assert_msg(numbers_.insert(sent.held->number()).second, "a number came again");
        }
        apply(*sent.held, sent.change, cores_in(reply));
    }

    static void apply(Held& held, const Change& change, const Cores& now) {
        ck_assert_int_eq(std::ssize(now), std::ssize(held.cores) + change.cores);
        ck_assert(nested(now, held.cores));
        held = now.empty() ? Held{}
                           : Held{held.id, now, held.seconds + change.seconds,
                                  held.lends != change.toggles_loan};
    }

    /// What came back, by number.
    using Listing = std::map<std::int64_t, Json>;

    static int seconds_of(const Json& listed) {
        const double span = listed["end"].get<double>() - listed["start"].get<double>();
        return more_seconds * static_cast<int>(std::lround(span / more_seconds));
    }

    /// Only a change tells the cores, and proves that the old id still works.
    static Cores cores_by_extending(Client& client, Held& held) {
        const Reply reply = client.extend(held.id, {{PMIX_ALLOC_TIME, more_seconds}});
        ASSERT_STATUS(reply, PMIX_SUCCESS);
        held.seconds += more_seconds;
        return cores_in(reply);
    }

    /// An allocation whose id was never told is the operator's to release.
    bool release_orphan(Client& client, const Sent& sent, Listing& listing) {
        const auto orphan = std::ranges::find_if(
            listing, [&](const auto& entry) { return entry.second["name"] == sent.name; });
        if (orphan == listing.end())
            return false;
        ck_assert_int_eq(orphan->second["cores"].get<int>(), sent.change.cores);
        ck_assert_msg(numbers_.insert(orphan->first).second, "a number came again");
        ASSERT_STATUS(client.release(std::to_string(orphan->first), {{ALLOT_KEY, daemon_.key()}}),
                      PMIX_SUCCESS);
        listing.erase(orphan);
        return true;
    }

    /// Brings the client's view up to date, and tells whether the request was done.
    bool resolve(Client& client, const Sent& sent, Listing& listing, bool drained) {
        if (sent.held == nullptr)
            return std::exchange(drained_, drained) != drained;
        Held& held = *sent.held;
        if (held.id.empty())
            return release_orphan(client, sent, listing);
        const auto listed = listing.find(held.number());
        if (listed == listing.end()) {
            apply(held, sent.change, {});
            return true;
        }
        const bool same_time = seconds_of(listed->second) == held.seconds;
        const Cores now = cores_by_extending(client, held);
        listed->second["end"] = listed->second["end"].get<double>() + more_seconds;
        if (same_time && now == held.cores)
            return false;
        apply(held, sent.change, now);
        return true;
    }

    void compare(Client& client) {
        const Json list = Json::parse(client.ask(ALLOT_QUERY_LIST));
        const bool drained = !list["drained"].empty();
        Listing listing;
        for (const Json& listed : list["allocations"])
            listing[listed["id"]] = listed;
        for (const Sent& sent : std::exchange(doubts_, {}))
            ++(resolve(client, sent, listing, drained) ? done_in_doubt_ : undone_in_doubt_);
        ck_assert_int_eq(drained, drained_);

        Cores taken;
        for (Held& held : places_) {
            if (held.id.empty())
                continue;
            const auto listed = listing.extract(held.number());
            ck_assert_msg(!listed.empty(), "allocation %s was lost", held.id.c_str());
            ck_assert_int_eq(seconds_of(listed.mapped()), held.seconds);
            ck_assert_int_eq(listed.mapped()["lent"].is_string(), held.lends);
            ck_assert(cores_by_extending(client, held) == held.cores);
            for (const int core : held.cores)
                ck_assert_msg(taken.insert(core).second, "core %d is booked twice", core);
        }
        ck_assert_msg(listing.empty(), "an allocation came back that no one holds");
    }

    Daemon daemon_{stress_cluster, {"--state", "@state.db", "--quiet"}};
    Dice dice_{0};
    Clock::duration start_time_{};
    std::vector<Held> places_{std::size_t{client_count} * allocations_of_client};
    bool drained_ = false;
    std::set<std::int64_t> numbers_;
    std::vector<Sent> doubts_;
    std::int64_t requests_ = 0;
    std::int64_t acknowledged_ = 0;
    std::int64_t done_in_doubt_ = 0;
    std::int64_t undone_in_doubt_ = 0;
};

TEST(what_was_acknowledged_survives_a_kill) {
    CrashTest test;
    for (std::int64_t round = setting("ALLOT_CRASH_ROUNDS", 8); round > 0; --round)
        test.round();
    test.finish();
}

} // namespace
} // namespace allot::test
