#pragma once

#include "test/queue/scenario.hpp"

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace allot::referee {

using Time = double;
using Id = std::uint64_t;

inline constexpr Time never = std::numeric_limits<Time>::infinity();

struct Loan {
    Time due = 0;
    Use use;
};

/// What an answer says that an allocation has.
struct Possessions {
    Use held;
    std::vector<Loan> loans;
    Time free_at = never;

    Use lent() const;
    Use owned() const;
};

/// A request for a new allocation, for an extension, or to have loans back.
struct Request {
    Action action; ///< an extension has its allocation's queue, user and priority
    Id ticket = 0; ///< they rise in order of arrival
    Id number = 0; ///< of the allocation that it changes, or else 0
    Time begin = 0;
    Id after = 0; ///< the allocation that must be released first, or 0
    bool is_cancelled = false;
};

struct Job : Possessions {
    Action action; ///< that asked for it
    Time end = never;
    bool has_expired = false;
    int nodes_owed = 0;
    Time owed_by = never;
};

/// The referee's own account of who has what and who waits, kept from requests, answers and events
/// alone. It checks each decision as it is made.
class Books {
public:
    explicit Books(const Config& config) : config_(config) {}

    /// Jobs whose grace period is over go.
    void advance(Time now);
    void submit(const Request& request) { waiters_[request.ticket] = request; }
    void cancel(Id ticket) { waiters_.at(ticket).is_cancelled = true; }
    void drain(int node, bool is_drained) { drained_[node] = is_drained; }

    void grant(Id ticket, Id number, const Possessions& now);
    void refuse(Id ticket, Id number);
    /// After a release or a loan.
    void shrink(Id number, const Possessions& left);
    void release(Id number);
    void expire(Id number);
    void preempt(Id number);
    void ask_back(Id number, int nodes);
    void take_back(Id number, Nodes nodes);
    void offer(Id number, int nodes);

    /// Keeps the first fault.
    void require(bool holds, const std::string& otherwise);
    const std::string& fault() const { return fault_; }

    bool is_drained(int node) const { return drained_[node]; }
    const Config& config() const { return config_; }
    Time now() const { return now_; }
    const std::map<Id, Job>& jobs() const { return jobs_; }
    /// By ticket.
    const std::map<Id, Request>& waiters() const { return waiters_; }
    /// All that is held, without what is only lent.
    Use held() const;
    /// All that is held or lent by jobs that last beyond `time`, unless they end early.
    Use owned_after(Time time) const;
    int cores_of(int user) const;
    /// The nodes that a request may be given now.
    Nodes allowed(const Request& request) const;
    /// The time limit that its allocation would reach if it were granted at `start`.
    Time end_of(const Request& request, Time start) const;
    bool is_free_of_dependencies(const Request& request) const;
    bool is_recalling(Id lender) const;

private:
    void check_placement(const Request& request, const Use& added);
    void check_loans();
    void check_grace_period(Id number, const Job& job);
    bool may_refuse(const Request& request) const;

    Config config_;
    Time now_ = 0;
    Nodes drained_;
    std::map<Id, Job> jobs_;
    std::map<Id, Request> waiters_;
    std::map<Id, Time> unannounced_; ///< ends of jobs that have gone with no word of their expiry
    std::set<Id> released_;
    std::set<Id> failed_; ///< expired or refused
    std::string fault_;
};

} // namespace allot::referee
