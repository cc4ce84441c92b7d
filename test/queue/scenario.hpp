#pragma once

#include "test/queue/machine.hpp"

#include <string>
#include <vector>

namespace allot::referee {

/// Queue 0 stands for none. Queues 1 and 2 share no node, and queue 3 overlaps both.
inline constexpr std::array<Nodes, 4> nodes_of_queue{all_nodes, 0b001111, 0b110000, 0b111100};

/// The scheduler's options.
struct Config {
    int depth = 1;
    bool favours_short = false;
    int grace = 0;
    int user_max_cores = 0; ///< 0 is no cap
    bool packs = true;

    std::string text() const;
};

struct Action {
    enum Kind {
        create,
        extend, ///< by its shape, its seconds or both
        release,
        release_node,
        lend_node,
        reacquire,
        cancel,
        drain,
        undrain,
        pass_time,
        look_again, ///< all that a reload or a restart may amount to
        reload,     ///< of the same cluster
        restart,    ///< or a reload, if something is under way that a restart would end
    };

    Kind kind = pass_time;
    /// Which allocation, waiter or node, modulo how many there are. An action thus makes sense
    /// whichever others are left out.
    unsigned pick = 0;
    int seconds = 0; ///< 0 is no limit
    Shape shape;
    int queue = 0;
    int user = 0;
    int priority = 0;
    int begins_in = 0;
    bool depends = false; ///< on the allocation that `pick` names
    bool is_preemptible = false;
};

struct Scenario {
    Config config;
    std::vector<Action> actions;
};

/// Each seed mixes a few features, so that simple runs are as common as tangled ones.
Scenario random_scenario(unsigned seed);
/// The same actions, with reloads and restarts at random moments among them.
Scenario interrupted(Scenario scenario, unsigned seed);

} // namespace allot::referee
