#include "test/queue/scenario.hpp"

#include <fmt/core.h>

#include <random>

namespace allot::referee {
namespace {

class Generator {
public:
    explicit Generator(unsigned seed) : random_(seed) {}

    Scenario scenario() {
        Scenario scenario{{.depth = std::array{1, 1, 2, 3, 1000}[below(5)],
                           .favours_short = one_in(4),
                           .grace = below(3) * 2,
                           .user_max_cores = one_in(5) ? 16 : 0,
                           .packs = one_in(2)}};
        for (int count = 0; count < 80; ++count)
            scenario.actions.push_back(action());
        return scenario;
    }

private:
    int below(int limit) { return static_cast<int>(random_() % limit); }
    int from_one_to(int most) { return 1 + below(most); }
    bool one_in(int count) { return below(count) == 0; }

    Action action() {
        const auto pick = static_cast<unsigned>(below(720));
        for (;;) {
            const int choice = below(100);
            if (choice < 38)
                return request(pick);
            if (choice < 62)
                return {Action::pass_time, 0, from_one_to(12)};
            if (choice < 76)
                return {one_in(4) ? Action::release_node : Action::release, pick};
            if (choice < 78)
                return {Action::cancel, pick};
            if (choice < 86 && extends_)
                return extension(pick);
            if (choice >= 86 && choice < 94 && lends_)
                return {one_in(2) ? Action::lend_node : Action::reacquire, pick, from_one_to(40)};
            if (choice >= 94 && drains_)
                return {one_in(2) ? Action::drain : Action::undrain, pick};
        }
    }

    Action request(unsigned pick) {
        Action action{Action::create, pick};
        action.seconds = below(4) < quarters_unlimited_ ? 0 : from_one_to(one_in(3) ? 60 : 15);
        action.queue = queues_ == 0 ? 0 : queues_ == 1 ? from_one_to(2) : below(4);
        action.shape = shape(static_cast<int>(nodes_of_queue[action.queue].count()));
        if (is_elastic_ && action.shape.kind == Shape::whole_nodes && one_in(2))
            action.shape.most = action.shape.count + from_one_to(3);
        action.user = below(3);
        action.priority = has_priorities_ ? below(3) : 0;
        action.is_preemptible = preempts_ && one_in(2);
        action.begins_in = has_begin_times_ && one_in(5) ? from_one_to(30) : 0;
        action.depends = has_dependencies_ && one_in(4);
        return action;
    }

    Action extension(unsigned pick) {
        const int what = below(4);
        return {Action::extend, pick, what < 2 ? from_one_to(20) : 0,
                what > 0 ? shape(2) : Shape{}};
    }

    Shape shape(int nodes) {
        const int count = one_in(2) ? 1 : from_one_to(nodes);
        if (!shares_nodes_ || one_in(3))
            return {Shape::whole_nodes, count};
        const int gibibytes = one_in(2) ? 0 : from_one_to(6);
        if (one_in(2))
            return {Shape::shared_nodes, count, from_one_to(3), gibibytes};
        return {Shape::slots, from_one_to(2 * count), from_one_to(2), gibibytes};
    }

    std::mt19937 random_;
    const int quarters_unlimited_ = std::array{0, 0, 1, 4}[below(4)];
    const int queues_ = std::array{0, 0, 1, 2}[below(4)]; ///< none, two apart, or any
    const bool shares_nodes_ = one_in(2);
    const bool drains_ = one_in(4);
    const bool lends_ = one_in(4);
    const bool extends_ = one_in(3);
    const bool has_begin_times_ = one_in(4);
    const bool has_dependencies_ = one_in(4);
    const bool has_priorities_ = one_in(3);
    const bool preempts_ = has_priorities_ && one_in(2);
    const bool is_elastic_ = one_in(5);
};

} // namespace

std::string Config::text() const {
    return fmt::format("order {}, depth {}, grace {}, user-max-cores {}, policy {}",
                       favours_short ? "short" : "fifo", depth, grace, user_max_cores,
                       packs ? "pack" : "low");
}

Scenario random_scenario(unsigned seed) {
    return Generator(seed).scenario();
}

Scenario interrupted(Scenario scenario, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Action>& actions = scenario.actions;
    for (std::size_t count = actions.size() / 8; count > 0; --count) {
        const auto at = static_cast<std::ptrdiff_t>(random() % (actions.size() + 1));
        actions.insert(actions.begin() + at,
                       {random() % 3 == 0 ? Action::reload : Action::restart});
    }
    return scenario;
}

} // namespace allot::referee
