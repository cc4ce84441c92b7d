#pragma once

#include "plugin/growth/reviewer.hpp"
#include "plugin/queue/node_provider.hpp"

namespace allot::plugin {

/// Takes in the nodes that a parent lends, and gives them back. Like the scheduler it has no thread
/// or clock. It only notes what the scheduler tells it, and acts on that in `tick`.
class Growth final : public NodeProvider {
public:
    Growth(Scheduler& scheduler, Listener& listener) : scheduler_(scheduler), listener_(listener) {}

    // allot.h describes these, and calls `report` `progress`. They throw Refusal or InputError.
    void set_parent(const allot_parent_t& parent, Cluster offer);
    void set_limits(ParentLimits limits);
    void report(AskId id, std::string text);
    void join(AskId id, const Cluster& nodes, Time deadline);
    void decline(AskId id, const std::string& reason);
    void leave(std::string_view hostlist, const std::string& reason);
    void set_deadline(std::string_view hostlist, Time deadline);
    void set_expiration(Time expiration);

    Time next_deadline() const {
        return std::min(reviewer_.next_deadline(), borrowed_.next_deadline());
    }
    void tick();
    /// Whether a reload would undo a change of nodes, or renumber what is known here.
    bool depends_on_cluster() const { return supply_.has_offer() || has_changed_cluster_; }

    std::optional<std::string> obstacle_to(const PendingRequest& pending) override {
        return supply_.obstacle_to(pending, now());
    }
    void lacks(Ticket ticket) override { reviewer_.add(ticket); }
    void settled(Ticket ticket) override { reviewer_.remove(ticket); }
    std::string progress(Ticket ticket) const override { return reviewer_.progress(ticket); }
    void idle(LocationId host, bool is_news) override { borrowed_.note_idle(host, now(), is_news); }

private:
    void give_back(const Hosts& hosts, const std::string& reason);
    std::string remove(const Hosts& hosts, const std::string& reason);
    void note_cluster_change();
    Hosts hosts_in(std::string_view hostlist) const;
    Time now() const { return scheduler_.now(); }
    const Cluster& cluster() const { return scheduler_.ledger().cluster(); }

    Scheduler& scheduler_;
    Listener& listener_;
    allot_parent_t parent_{};
    BorrowedNodes borrowed_{scheduler_.ledger()};
    ParentSupply supply_{scheduler_.ledger(), scheduler_.rules(), borrowed_};
    ElasticRanges ranges_{scheduler_, listener_};
    Pace pace_;
    Asks asks_{parent_, listener_, ranges_, pace_};
    Reviewer reviewer_{scheduler_, borrowed_, supply_, asks_, ranges_, pace_};
    bool has_changed_cluster_ = false;
};

} // namespace allot::plugin
