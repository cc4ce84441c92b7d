#pragma once

#include "test/proof/limits.hpp"
#include "test/proof/rules.hpp"

#include <random>

namespace allot::proof {

/// The same numbers from the same seed with any standard library.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}

    int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
    bool percent(int chance) { return between(1, 100) <= chance; }
    template <typename Item>
    Item one_of(const std::vector<Item>& items) {
        return items[engine_() % items.size()];
    }

private:
    std::mt19937_64 engine_;
};

/// A few hosts, some alike and some not.
Tree random_tree(Dice& dice);

/// A job of any shape, mostly of what the tree has.
Jobspec random_jobspec(Dice& dice, const Tree& tree);

/// Slots as the command line asks for them: with shares, all memory, NICs or an uneven spread.
std::vector<Request> random_hardware(Dice& dice, const Tree& tree);
Amount random_share(Dice& dice);

/// The same, with a `spread` that speaks of slots, by a type that does not lie inside itself.
Jobspec random_spread_slots(Dice& dice, const Tree& tree);

/// With switches as groups, as the ends of links, or both.
Tree random_network(Dice& dice);
/// Any job, mostly with `max_hops` or near switches.
Jobspec random_job_with_hops(Dice& dice, const Tree& tree);

/// Nodes with several GPUs, of which some are linked.
Tree random_gpu_nodes(Dice& dice);
/// Slots and nodes with sets of GPUs, half of the time with `gpus_linked`.
Jobspec random_gpu_sets(Dice& dice, const Tree& tree);

/// With pools of one or two types that feed nodes across the tree.
Tree random_feeds(Dice& dice);
Jobspec random_fed_slots(Dice& dice, const Tree& tree);

/// Often nothing. Else one or more of `within`, `spread` and `near`.
void add_locality(Dice& dice, const Tree& tree, Jobspec& jobspec);
Most random_most(Dice& dice, const Tree& tree);

/// Raises counts until the job only just fits beside `load`, or only just fails to. Returns whether
/// it is now at that edge. Throws TooLarge.
bool tighten(Dice& dice, const Tree& tree, const Load& load, const Most& most, Jobspec& jobspec);

void shuffle_siblings(Dice& dice, std::vector<Request>& requests);

/// Every request of a job, at any depth.
std::vector<Request*> all_requests(std::vector<Request>& requests);

} // namespace allot::proof
