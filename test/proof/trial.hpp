#pragma once

#include "matcher/search/matcher.hpp"
#include "test/proof/checker.hpp"

#include <map>

namespace allot::proof {

struct Step {
    enum class Action { allocate, release, drain, undrain };

    Action action = Action::allocate;
    int job = 0;      ///< names the job that is allocated or released
    Jobspec jobspec;  ///< of an allocation
    Jobspec shuffled; ///< the same with its siblings in another order
    std::string host;
    Most most;
};

struct Scenario {
    Tree tree;
    Policy policy = Policy::pack;
    std::vector<Step> steps;
};

/// The matcher has said or done something that the rules do not allow.
struct Disagreement : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Runs the matcher and the exhaustive search side by side, each with its own books.
/// Any call may throw Disagreement.
class Trial {
public:
    Trial(Tree tree, Policy policy);

    /// Returns the verdict that both gave. Throws TooLarge with nothing changed.
    Verdict allocate(const Step& step);
    /// Any step. Releasing what is not held does nothing, so that steps can be left out.
    void take(const Step& step);
    /// Releases all, and requires the occupancy to be as new.
    void finish();

    Load load() const;
    std::vector<int> jobs() const;

private:
    struct Grant {
        Picks picks;
        std::vector<Hold> holds;
    };

    Picks picks_of(const Placement& placement) const;
    SearchOptions options_for(const Most& most) const;
    void check_blame(const Step& step, const Outcome& refusal) const;
    Grant checked_grant(const Jobspec& jobspec, const Most& most, const Placement& placement) const;
    void set_drained(int host, bool drained);
    void compare_books() const;

    Tree tree_;
    SearchOptions options_;
    std::shared_ptr<const Cluster> cluster_;
    std::vector<Vertex> theirs_; ///< for each vertex of the tree
    Matcher matcher_;
    Occupancy occupancy_;
    std::map<int, Grant> grants_;
    Set drained_;
};

} // namespace allot::proof
