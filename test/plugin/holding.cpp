// What one allocation holds, apart from any scheduler.

#include "matcher/read/read.hpp"
#include "matcher/search/matcher.hpp"
#include "matcher/text/error.hpp"
#include "plugin/holding/choose.hpp"
#include "test/plugin/rig.hpp"

#include <random>

namespace allot::plugin {
namespace {

const std::string twelve_nodes = R"(
version: 1
ssd: {size: 1000 GB}
racks:
  names: rack[0-2]
  rabbits: {ssd: {size: 1000 GB}}
  nodes: {hosts: "n[0-11]", sockets: 2, cores: 4, threads: 2, gpus: 2, memory: 16 GB}
)";

class Machine {
public:
    const Cluster& cluster() const { return *cluster_; }

    /// Adds nothing if the request does not fit.
    Holding extended(const Holding& holding, const std::string& request) {
        Occupancy occupancy(cluster_);
        occupancy.take(holding.owned_holds());
        const Jobspec jobspec = *parse_request(PMIX_ALLOC_NEW, attributes(request), {0}).jobspec;
        const Outcome outcome = Matcher(cluster_).match(jobspec, occupancy, {Policy::low});
        return outcome.verdict == Verdict::granted ? holding.extended(cluster(), outcome.placement)
                                                   : holding;
    }

    Holding released(const Holding& holding, const std::string& part) const {
        return holding.released(cluster(), selection(part), false);
    }

    static Selection selection(const std::string& part) {
        return parse_request(PMIX_ALLOC_RELEASE, attributes(part), {0}).part;
    }

    Amount gibibytes_of_storage(const Holding& holding) const {
        Amount bytes = 0;
        for (const Hold& hold : holding.holds())
            if (cluster().part({hold.location, hold.begin}).type == cluster().known().ssd)
                bytes += hold.amount;
        return bytes / gibibyte;
    }

private:
    std::shared_ptr<const Cluster> cluster_ =
        std::make_shared<const Cluster>(parse_cluster(twelve_nodes, "cluster.yaml"));
};

std::map<MatchKey, std::string> cores_by_slot(const Cluster& cluster, const Holding& holding) {
    std::map<MatchKey, std::string> cores;
    for (const Slot& slot : holding.slots(cluster))
        cores[slot.key] = cluster.location(slot.location).name + ':' + slot.resources.cores.text();
    return cores;
}

TEST(a_slot_keeps_its_key_and_no_key_is_used_again) {
    Machine machine;
    const Holding first = machine.extended({}, "nodes=3 slots=6");
    const Holding last = machine.extended(machine.released(first, "list=n0"), "list=n0 slots=2");
    const auto before = cores_by_slot(machine.cluster(), first);
    int kept = 0;
    for (const auto& [key, cores] : cores_by_slot(machine.cluster(), last)) {
        ck_assert_int_eq(before.contains(key), !cores.starts_with("n0:"));
        kept += before.contains(key) && before.at(key) == cores;
    }
    ck_assert_int_eq(kept, 4);
}

const char* const small_parts[] = {"list=n1", "nodes=1", "cpus=1", "slots=1", "list=n1 these=0"};

TEST_ROWS(a_change_makes_only_its_own_host_anew, std::size(small_parts)) {
    Machine machine;
    const Holding before = machine.extended({}, "nodes=12 slots=48 mem=1024");
    const auto [removed, added] = difference(before, machine.released(before, small_parts[row]));
    ck_assert_int_eq(removed.size().nodes, 1);
    ck_assert_int_le(added.size().cores, 3);
    const Selection part = Machine::selection(small_parts[row]);
    ck_assert_int_eq(
        std::ranges::count(scope_of(machine.cluster(), before, part, Among::held), true), 1);
}

struct StorageCase {
    const char* part;
    Amount gibibytes_left;
};

const StorageCase storage_cases[] = {
    {"label=io", 60}, {"label=work", 20}, {"label=work slots=1", 65}, {"list=n0", 40}};

TEST_ROWS(storage_goes_with_the_slots_that_asked_for_it, 2 * std::size(storage_cases)) {
    const auto& [part, gibibytes_left] = storage_cases[row / 2];
    const std::string reach = row % 2 == 0 ? "rack" : "cluster";
    Machine machine;
    Holding holding =
        machine.extended({}, "nodes=2 slot={label=io storage=10240 reach=" + reach +
                                 "} slot={label=work slots=2 storage=15360 reach=" + reach + "}");
    ck_assert_int_eq(machine.gibibytes_of_storage(holding), 80);
    ck_assert_int_eq(machine.gibibytes_of_storage(machine.released(holding, part)), gibibytes_left);

    // Later slots of the same label asked for none.
    holding = machine.extended(holding, "list=n5 slot={label=work}");
    ck_assert_int_eq(machine.gibibytes_of_storage(machine.released(holding, "list=n5")), 80);
}

/// The keys that a cut chooses when it sees `includes`, or none if it is refused.
std::set<MatchKey> chosen_keys(const Cluster& cluster, const Holding& holding,
                               const Selection& part, Among among, std::vector<bool> includes) {
    HoldingBuilder builder = holding.open(std::move(includes));
    std::set<MatchKey> keys;
    try {
        const std::vector<bool> chosen = choose(cluster, holding, builder, part, false, among);
        for (MatchId id = 0; id < chosen.size(); ++id)
            if (chosen[id])
                keys.insert(builder.matches[id].key);
    } catch (const InputError&) {
    }
    return keys;
}

const char* const held_shapes[] = {
    "nodes=2",
    "slots=3 cpp=2 mem=1024",
    "nodes=2 exclusive slot={label=io} slot={label=work slots=2 gpus=1}",
    "nodes=2 slot={label=io storage=1024 reach=rack} slot={label=work}",
    "slots=2 storage=1024 reach=rack",
    "spec={type: rack, count: 1}",
    "spec={type: rack, count: 1, with: [{type: node, count: 2}, {type: ssd, count: 30}]}",
    "spec={type: rack, count: 1, exclusive: true, with: [{type: core, count: 5}]}",
    "spec={type: slot, count: 1, label: work, with: [{type: node, count: 2}]}",
    "spec={type: socket, count: 3}",
    "spec={type: gpu, count: 3}",
};

const char* const released_parts[] = {
    "nodes=1",  "nodes=2", "cpus=1",     "cpus=6",         "slots=1", "slots=3",
    "label=io", "list=n0", "list=n1,n4", "list=n2 cpus=1", "each=1",  "label=work slots=2"};

TEST_ROWS(a_cut_of_some_hosts_chooses_what_a_cut_of_all_would, 40) {
    std::mt19937 random(row);
    Machine machine;
    const Cluster& cluster = machine.cluster();
    Holding holding;
    for (int step = 0; step < 40; ++step) {
        const unsigned choice = random() % 8;
        if (choice < 3) {
            holding = machine.extended(holding, held_shapes[random() % std::size(held_shapes)]);
            continue;
        }
        const char* text = released_parts[random() % std::size(released_parts)];
        const Selection part = Machine::selection(text);
        const Among among = choice == 7 ? Among::lent : Among::held;
        const std::set<MatchKey> keys =
            chosen_keys(cluster, holding, part, among, scope_of(cluster, holding, part, among));
        ck_assert_msg(keys == chosen_keys(cluster, holding, part, among, holding.open().includes),
                      "seed %d, step %d: %s", row, step, text);
        if (!keys.empty())
            holding = choice == 7   ? holding.reacquired(cluster, part, false)
                      : choice == 6 ? holding.lent(cluster, part, false, 100 + step)
                                    : holding.released(cluster, part, false);
        ck_assert(size_of(cluster, holding.owned_holds()) == holding.size());
        ck_assert(size_of(cluster, sorted_holds(cluster, holding.placement())) ==
                  holding.held_size());
    }
}

} // namespace
} // namespace allot::plugin
