#pragma once

#include "plugin/growth/pace.hpp"
#include "plugin/growth/ranges.hpp"
#include "plugin/growth/review.hpp"

namespace allot::plugin {

/// What the parent has been asked for and has yet to answer, and what it has declined lately.
class Asks {
public:
    Asks(const allot_parent_t& parent, Listener& listener, ElasticRanges& ranges, Pace& pace)
        : parent_(parent), listener_(listener), ranges_(ranges), pace_(pace) {}

    const OpenAsks& open() const { return open_; }
    /// Throws Refusal if it is not open.
    OpenAsk& at(AskId id);

    AskId send(const NewAsk& asked, const ParentLimits& limits, Time now);
    /// Returns whether there were any.
    bool withdraw_unwanted(const Review& review, Time now);
    void close(AskId id, bool is_granted);
    /// Closes it, and returns why for its waiters. That is nothing if the `limits` are news, since
    /// another ask may then do.
    std::optional<std::string> decline(AskId id, const std::string& reason,
                                       const ParentLimits& limits, Time now);
    /// Why the parent would decline this again, if it would.
    std::optional<std::string> declined_like(const Ask& ask, Time now) const;

    /// Of those that are open, or else of the oldest. Empty if there is none.
    std::string progress(const std::set<AskId>& ids) const;
    /// Warns once for each reason, whichever jobs and times it names. Returns whether it has.
    bool announce_long_wait(Time now);

private:
    struct Declined {
        Ask ask;
        std::string why;
        double pause = 0;
        Time until = 0;
    };

    const allot_parent_t& parent_;
    Listener& listener_;
    ElasticRanges& ranges_;
    Pace& pace_;
    OpenAsks open_;
    std::vector<Declined> declined_;
    std::string announced_;
    AskId last_id_ = 0;
};

} // namespace allot::plugin
