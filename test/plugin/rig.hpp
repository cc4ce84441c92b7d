#pragma once

#include "include/allot.h"
#include "plugin/schedule/scheduler.hpp"
#include "test/support/suite.hpp"

namespace allot::plugin {

/// n0 to n3, each with 4 cores of 2 threads, 2 GPUs and 16 GiB, in two racks with 100 GiB of
/// storage each.
extern const std::string two_racks;

/// Attributes in short: "nodes=2 time=60 now". A value in braces is nested, or is a jobspec's
/// list of resources: "slot={label=a cpp=2} spec={type: rack, count: 1}".
InfoArray attributes(std::string_view text);

struct Result {
    Ticket ticket = 0;
    int answers = 0;
    pmix_status_t status = PMIX_SUCCESS;
    std::string reason;
    Number number = 0;
    std::string id;
    /// "n0,n1 0-3;0-1 slots=2", or "ended".
    std::string holds;
    StepNumber step = 0;

    bool waits() const { return answers == 0; }
    /// "waits", what it holds, or a word for its status.
    std::string outcome() const;
};

/// A scheduler whose clock moves only when told to.
class Rig final : Listener {
public:
    static constexpr Time start = 1'000'000;

    explicit Rig(const std::string& cluster = two_racks, Settings settings = {},
                 const Snapshot& saved = {}, Time now = start);

    /// `who` is a namespace. Those that start with the same letter belong to one user.
    /// The result is filled in when the answer comes.
    const Result& ask(pmix_alloc_directive_t directive, std::string_view text,
                      const std::string& who = "a");
    const Result& create(std::string_view text, const std::string& who = "a");
    const Result& extend(const Result& of, const std::string& text);
    const Result& release(const Result& of, const std::string& text = "");
    const Result& reacquire(const Result& of, const std::string& text = "");
    /// Stops at each deadline on the way, as a timer would.
    void pass(double seconds);
    void reload(const std::string& cluster);
    /// Does what the plugin's threads would. Every call above ends with it, unless `is_lazy`.
    void catch_up();

    std::string query(std::string_view key, const std::string& qualifiers = "");
    std::string status(const std::string& name);
    /// "cores=16 gpus=8 memory=64 ssd=200", in GiB.
    std::string free() const;

    Scheduler& scheduler() { return scheduler_; }
    const std::deque<Result>& results() const { return results_; }

    bool is_lazy = false;
    std::vector<std::string> events; ///< "+50 warn 1 10"
    std::string logged;

private:
    void answer(const Answer& answer) override;
    void notify(const Notice& notice) override;
    void expire(const Cluster&, const Allocation&) override {}
    void log(Severity severity, std::string line) override;

    std::deque<Result> results_;
    Scheduler scheduler_;
};

/// Steps and the history are not compared.
bool holds_the_ledger_of(Rig& rig, Snapshot saved);

inline const std::string all_free = "cores=16 gpus=8 memory=64 ssd=200";

} // namespace allot::plugin

#define ASSERT_OUTCOME(result, expected)                                                           \
    do {                                                                                           \
        const auto& checked = (result);                                                            \
        ck_assert_msg(checked.outcome() == (expected), "got '%s' (%s), expected '%s'",             \
                      checked.outcome().c_str(), checked.reason.c_str(),                           \
                      std::string(expected).c_str());                                              \
    } while (false)
