#pragma once

#include "matcher/graph/edit.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/hostlist.hpp"
#include "plugin/growth/growth.hpp"
#include "test/plugin/rig.hpp"

#include <fmt/format.h>

namespace allot::plugin {

inline const std::string own_nodes = "{version: 1, nodes: {hosts: 'n[0-1]', cores: 4, memory: 16}}";
inline const std::string offered_nodes = R"({version: 1, nodes: [
    {hosts: 'n[0-9]', cores: 4, memory: 16},
    {hosts: 'big[0-1]', cores: 16, memory: 256},
    {hosts: 'g[0-3]', cores: 4, memory: 16, gpus: 2}]})";

struct Notices final : Listener {
    std::vector<Notice> all;

    void answer(const Answer& /*answer*/) override {}
    void notify(const Notice& notice) override { all.push_back(notice); }
    void expire(const Cluster& /*cluster*/, const Allocation& /*allocation*/) override {}
    void log(Severity /*severity*/, std::string /*line*/) override {}
};

/// A scheduler of two nodes, whose parent only writes down what it is asked.
class Child {
public:
    /// Without a `linger`, that adapts.
    explicit Child(std::size_t max_nodes, std::optional<double> linger = 60,
                   const ParentLimits& limits = {}) {
        const auto ask = [](void* self, std::uint64_t id, const allot_need_t* need) {
            std::string text = fmt::format("#{}: {} of {}", id, need->nodes, need->candidates);
            if (need->least_nodes < need->nodes)
                text += fmt::format(", or {}", need->least_nodes);
            if (need->cores > 0)
                text += fmt::format(", {} cores, {} MiB, {} GPUs", need->cores, need->memory_mib,
                                    need->gpus);
            note(self, need->seconds > 0 ? fmt::format("{}, {} s", text, need->seconds) : text);
        };
        growth.set_parent(
            {sizeof(allot_parent_t), this, max_nodes, linger.value_or(60), nullptr,
             [](void* self, std::uint64_t id) { note(self, fmt::format("withdraw #{}", id)); },
             [](void* self, const char* nodes) { note(self, fmt::format("give back {}", nodes)); },
             ask, linger ? 0 : 1},
            offer_);
        growth.set_limits(limits);
    }

    /// Lets time pass, and returns what the parent was told since the last call.
    std::string told(double seconds = 1) {
        for (const Time end = rig.scheduler().now() + seconds; rig.scheduler().now() < end;) {
            rig.pass(0.25);
            growth.tick();
        }
        return fmt::to_string(fmt::join(std::exchange(told_, {}), "; "));
    }

    void supply(std::uint64_t request, const std::string& hostlist, Time deadline = never) {
        std::vector<LocationId> others = offer_.hosts();
        for (const std::string& name : expand_hostlist(hostlist))
            std::erase(others, offer_.find_host(name).value());
        growth.join(request, without_hosts(offer_, others), deadline);
        rig.catch_up();
    }

    /// Nodes that are not as they were offered.
    void supply_as(std::uint64_t request, const std::string& nodes, Time deadline = never) {
        growth.join(request, parse_cluster("{version: 1, nodes: {" + nodes + "}}", "the nodes"),
                    deadline);
        rig.catch_up();
    }

    Time now() { return rig.scheduler().now(); }

    Rig rig{own_nodes, {.operator_key = "sesame"}};
    Notices notices;
    Growth growth{rig.scheduler(), notices};

private:
    static void note(void* self, std::string text) {
        static_cast<Child*>(self)->told_.push_back(std::move(text));
    }

    Cluster offer_ = parse_cluster(offered_nodes, "the offer");
    std::vector<std::string> told_;
};

} // namespace allot::plugin
