#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "tools/attach/resuming_connection.hpp"
#include "tools/cli/exec/foreground.hpp"

#include <set>

namespace allot::cli {

/// Holds as many nodes of a range as can be had, for a program that must stop to change them.
///
/// As a rule that is one elastic allocation. But a launcher that cannot span two batch jobs needs
/// all its nodes from one, so for that a larger allocation is asked for beside the present one.
class NodeRange {
public:
    /// `on_change` says that the program should stop. Throws Failure.
    NodeRange(ForegroundTask& foreground, const std::string& server, const wire::Submit& task,
              std::function<void()> on_change);

    /// While no program runs: gives back what must go, and waits for the minimum. Throws Failure.
    void settle();
    const std::string& id() const { return id_; }
    std::int64_t count() const { return std::ssize(nodes_); }
    /// Since `settle`.
    bool has_lost_nodes() const { return has_lost_; }
    /// More nodes are taken only if the time that is left will repay this.
    void set_cost_of_restart(process::Seconds cost) { cost_ = cost; }

private:
    using Then = std::function<void(const host::Reply&)>;

    void acquire();
    void give_back_owed();
    void adopt(const host::Reply& grant);
    InfoArray request(std::int64_t least) const;
    InfoArray beyond_the_cluster(const InfoArray& request);
    void ask_for_larger();
    void take_event(const host::Reply& event);
    void consider_offer(std::int64_t nodes);
    bool repays(std::int64_t more, const host::Reply& time_left) const;

    host::Connection::Callback on_the_loop(Then then);
    host::Reply call(pmix_alloc_directive_t directive, InfoArray request);
    host::Reply query(const std::string& key, InfoArray qualifiers);
    host::Reply wait_for(const std::function<void(host::Connection::Callback)>& send);

    ForegroundTask& foreground_;
    const std::function<void()> on_change_;
    const wire::Submit& task_;
    const bool needs_one_job_;
    /// Answers may come after this object has gone.
    const std::shared_ptr<process::Loop*> loop_;
    attach::ResumingConnection& server_;
    Jobspec jobspec_;
    Count range_;
    process::Seconds cost_{10};

    std::string id_;
    std::vector<std::string> nodes_;
    std::int64_t owed_ = 0;             ///< nodes of our own choice
    std::set<std::string> leaving_;     ///< and those that must go
    std::optional<host::Reply> larger_; ///< has been granted
    bool awaits_larger_ = false;
    bool is_extending_ = false;
    bool has_lost_ = false;
};

} // namespace allot::cli
