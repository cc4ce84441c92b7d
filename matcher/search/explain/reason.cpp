#include "matcher/search/explain/reason.hpp"

#include "matcher/search/explain/best_value.hpp"
#include "matcher/search/explain/spelling.hpp"
#include "matcher/search/explain/survey.hpp"
#include "matcher/search/explain/wording.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <utility>

namespace allot::matching {
namespace {

using namespace wording;
using Detail = Bound::Detail;

/// Looks for the simplest true account: one request alone, then the totals of a list, then its
/// nodes, and last the packing, which only the exact search could refute.
class Explainer {
public:
    Explainer(Search& search, bool is_busy)
        : search_(search), plan_(search.plan), free_(is_busy ? " free" : "") {}

    /// `times` copies of the step's list must fit, anywhere in the cluster.
    std::string list(StepId id, Amount times, const std::string& path) {
        std::string text = one_request(id, times, path, Detail::classes);
        if (text.empty())
            text = totals(id, times, path);
        if (text.empty())
            text = contention(id, times, path);
        if (text.empty())
            text = one_request(id, times, path, Detail::parts);
        return text.empty() ? packing(id, times, path) : text;
    }

private:
    const Type& type(TypeId id) const { return search_.cluster.types()[id]; }
    Amount total(TypeId id) const { return search_.classes().of(0).total(id); }
    bool is_busy() const { return !free_.empty(); }

    std::string one_request(StepId id, Amount times, const std::string& path, Detail detail) {
        for (const StepId child : plan_.children(plan_[id])) {
            const Step& step = plan_[child];
            const Amount wanted = capped_product(step.count, times);
            const Room room = Bound(search_, detail).room(child, everywhere);
            if (room.vertices < step.count || room.instances < wanted)
                return request(child, wanted, path + term(*step.request), detail);
        }
        return "";
    }

    std::string request(StepId id, Amount wanted, const std::string& path, Detail detail) {
        const Step& step = plan_[id];
        if (step.lies_anywhere())
            return list(id, wanted, path + " → ");
        if (step.share > 0)
            return shares(step, wanted, survey(search_, id, detail), path);
        if (step.is_leaf() && !includes(search_.cluster_index.location_types(), step.names))
            return parts(step, wanted, survey(search_, id, detail), path);
        if (search_.targets.may_be_on(ClassIndex::groups, step) &&
            is_busy()) // Where is beside the point.
            for (const Need& need : outermost_first(plan_, step))
                if (capped_product(need.amount, wanted) > total(need.type))
                    return path + " → " + term(type(need.type), need.amount) + ": " +
                           in_all(need, wanted);
        Survey found = survey(search_, id, detail);
        if (found.type == no_type && detail == Detail::classes) // It lands on parts.
            found = survey(search_, id, Detail::parts);
        if (found.type == no_type)
            return path + ": no one vertex holds all that a copy needs";
        return holders(step, wanted, found, path);
    }

    /// "core[90]: only 80 cores are free; 2 nodes are drained"
    std::string parts(const Step& step, Amount wanted, const Survey& found,
                      const std::string& path) {
        const bool counts_all = step.filter == Step::unfiltered && found.obstructed.empty();
        std::string text =
            path + ": " +
            (counts_all || is_busy() ? available(step.type, found.instances)
                                     : only(step.type, found.instances) + " can be had");
        if (step.filter != Step::unfiltered)
            text += " with " + test(*step.request);
        if (wanted != step.count)
            text += fmt::format(", of {} needed", quantity(type(step.type), wanted));
        return text + obstacles(step, found, true);
    }

    /// "gpu[0.5]: no GPU has that much free"
    std::string shares(const Step& step, Amount wanted, const Survey& found,
                       const std::string& path) {
        const std::string gpu =
            step.filter == Step::unfiltered ? "GPU" : "GPU with " + test(*step.request);
        return fmt::format("{}: {}{}", path,
                           found.instances == 0
                               ? fmt::format("no {} has that much{}", gpu, free_)
                               : fmt::format("fewer than {} such shares fit", wanted),
                           obstacles(step, found, true));
    }

    /// "node[15] → gpu[4]: 12 nodes fit; 200 have too few GPUs free, 88 fail gpus=4"
    std::string holders(const Step& step, Amount wanted, const Survey& found, std::string path) {
        const Obstacle culprit = main_obstacle(step, wanted, found);
        const std::span<const Need> contents = plan_.contents(step);
        const auto need = std::ranges::find(contents, culprit.type, &Need::type);
        if (culprit.kind == Obstacle::Kind::shortage)
            path += " → " + term(type(need->type), need->amount);

        std::string text =
            fmt::format("{}: {} {}", path,
                        quantity(step.is_slot() ? Type{"slot"} : type(step.type), found.instances),
                        agree(found.instances, "fits", "fit"));
        if (wanted != step.count)
            text += fmt::format(", of {} needed", wanted);
        if (step.is_slot() && found.instances > 0)
            text += ", in " + quantity(type(found.type), found.fitting.vertices);
        text += obstacles(step, found, step.is_slot());
        if (culprit.kind == Obstacle::Kind::shortage)
            text += in_total(*need, need - contents.begin(), wanted, found);
        return text;
    }

    /// What the step's contents lack most often; a pool, if any lacks one.
    Obstacle main_obstacle(const Step& step, Amount wanted, const Survey& found) const {
        Obstacle main;
        for (const Survey::Tally& tally : found.obstructed) {
            const Obstacle& obstacle = tally.obstacle;
            if (obstacle.kind == Obstacle::Kind::shortage && type(obstacle.type).is_pool())
                return obstacle;
            if (main.kind == Obstacle::Kind::none && obstacle.kind == Obstacle::Kind::shortage)
                main = obstacle;
        }
        if (main.kind == Obstacle::Kind::none && step.is_slot())
            for (const Need& need : plan_.contents(step))
                if (capped_product(need.amount, wanted) > total(need.type))
                    return {Obstacle::Kind::shortage, need.type};
        return main;
    }

    std::string obstacles(const Step& step, const Survey& found, bool name_them) const {
        std::string text;
        for (const Survey::Tally& tally : found.obstructed) {
            const bool is_first = text.empty();
            text += is_first ? "; " : ", ";
            text += is_first && name_them ? quantity(type(found.type), tally.vertices)
                                          : std::to_string(tally.vertices);
            text += ' ' + predicate(step, tally.obstacle, tally.vertices);
        }
        return text;
    }

    std::string predicate(const Step& step, const Obstacle& obstacle, Amount count) const {
        const std::string are = agree(count, "is ", "are ");
        const std::string have = agree(count, "has ", "have ");
        const std::string fail = agree(count, "fails ", "fail ");
        switch (obstacle.kind) {
        case Obstacle::Kind::down:
            return are + "down";
        case Obstacle::Kind::drained:
            return are + "drained";
        case Obstacle::Kind::job_constraint:
            return fail + test(plan_.jobspec().constraints);
        case Obstacle::Kind::own_constraint:
            return fail + test(*step.request);
        case Obstacle::Kind::in_use:
            return are + "in use";
        case Obstacle::Kind::pool_in_use:
            return have + "some " + plural(type(obstacle.type)) + " in use";
        case Obstacle::Kind::shortage:
            return have + (type(obstacle.type).is_pool() ? "too little " : "too few ") +
                   plural(type(obstacle.type)) + free_;
        case Obstacle::Kind::no_room:
            return have + "no room for " + with_test(plan_[obstacle.inner]);
        case Obstacle::Kind::contended:
        case Obstacle::Kind::none:
            break;
        }
        return have + "no room for " + joined(step, "") + " together";
    }

    static std::string with_test(const Step& step) {
        const std::string text = chain(*step.request);
        return step.filter == Step::unfiltered ? text : text + " with " + test(*step.request);
    }

    /// Tells a real shortage from one of location.
    std::string in_total(Need need, std::size_t at, Amount wanted, const Survey& found) const {
        const Type& lacking = type(need.type);
        if (capped_product(need.amount, wanted) > total(need.type))
            return "; " + in_all(need, wanted);
        if (!is_busy() || (!lacking.is_pool() && found.obstructed.size() > 1))
            return "";
        std::string text = fmt::format("; {} {} free in total", quantity(lacking, total(need.type)),
                                       lacking.is_pool() || total(need.type) == 1 ? "is" : "are");
        Amount places = found.fitting.vertices;
        Amount there = places > 0 ? found.fitting.free[at] : 0;
        TypeId other = no_type;
        for (const Survey::Tally& tally : found.obstructed) {
            if (tally.obstacle.type == need.type) {
                places += tally.vertices;
                there += tally.free[at];
            } else if (other == no_type) {
                other = tally.obstacle.kind == Obstacle::Kind::no_room
                            ? plan_[tally.obstacle.inner].type
                            : tally.obstacle.type;
            }
        }
        if (other == no_type || !found.pools_came_last)
            return text;
        return text + fmt::format(", but only {} in the {} that {} enough {} free",
                                  lacking.measure(there), quantity(type(found.type), places),
                                  agree(places, "has", "have"), plural(type(other)));
    }

    std::string in_all(Need need, Amount wanted) const {
        return fmt::format("it needs {} in all, and {}",
                           quantity(type(need.type), capped_product(need.amount, wanted)),
                           available(need.type, total(need.type)));
    }

    std::string only(TypeId id, Amount amount) const {
        return amount == 0 ? "no " + plural(type(id)) : "only " + quantity(type(id), amount);
    }

    std::string available(TypeId id, Amount amount) const {
        const std::string how_much = only(id, amount);
        if (!is_busy())
            return "the cluster has " + how_much;
        return how_much + (type(id).is_pool() || amount == 1 ? " is free" : " are free");
    }

    std::string totals(StepId id, Amount times, const std::string& path) const {
        for (const Need& need : plan_.contents(plan_[id]))
            if (const Amount needed = capped_product(need.amount, times); needed > total(need.type))
                return fmt::format("{}: together they need {}, and {}", joined(plan_[id], path),
                                   quantity(type(need.type), needed),
                                   available(need.type, total(need.type)));
        return "";
    }

    std::string contention(StepId id, Amount times, const std::string& path) {
        const Bound::Contention found = Bound(search_, Detail::classes).worst_contention(id, 0);
        if (found.copies() >= times)
            return "";
        std::vector<StepId> rivals;
        for (const StepId child : plan_.children(plan_[id]))
            if (plan_[child].is_node && rivals.size() < found.requests)
                rivals.push_back(child);
        return fmt::format("{}: together they need {} different nodes, and only {} {} any of them",
                           joined(rivals, path), capped_product(found.wanted, times),
                           found.suitable, agree(found.suitable, "fits", "fit"));
    }

    std::string packing(StepId id, Amount times, const std::string& path) {
        const std::span<const StepId> children = plan_.children(plan_[id]);
        if (children.size() == 1)
            return inner_packing(children[0], times, path);
        std::string text =
            joined(plan_[id], path) + ": each has room alone, but no packing holds them together";
        const char* opening = "; they need ";
        for (const Need& need : plan_.contents(plan_[id]))
            text += fmt::format("{}{} of {}{}", std::exchange(opening, " and "),
                                type(need.type).measure(capped_product(need.amount, times)),
                                quantity(type(need.type), total(need.type)), free_);
        return text;
    }

    std::string inner_packing(StepId id, Amount times, const std::string& path) {
        const Step& step = plan_[id];
        const Amount wanted = capped_product(step.count, times);
        const std::string inner = path + term(*step.request) + " → ";
        if (step.lies_anywhere())
            return packing(id, wanted, inner);
        const Survey found = survey(search_, id, Detail::parts);
        if (found.type == no_type || step.is_leaf())
            return fmt::format("{}{}: {} cannot be kept apart", path, term(*step.request), wanted);
        return fmt::format("{}: {} {} enough{} in total, but packed in any way {}{}",
                           joined(step, inner), quantity(type(found.type), found.fitting.vertices),
                           agree(found.fitting.vertices, "has", "have"), free_,
                           wanted == 1 ? "none fits" : fmt::format("fewer than {} fit", wanted),
                           obstacles(step, found, false));
    }

    std::string joined(const Step& step, const std::string& path) const {
        const std::span<const StepId> children = plan_.children(step);
        return joined({children.begin(), children.end()}, path);
    }

    /// "rack[1] → (node[1] → core[1], node[2] → core[40])"
    std::string joined(std::vector<StepId> steps, const std::string& path) const {
        constexpr std::size_t most_shown = 6;
        std::ranges::sort(steps);
        std::string text;
        for (std::size_t nth = 0; nth < std::min(steps.size(), most_shown); ++nth)
            text += (nth == 0 ? "" : ", ") + chain(*plan_[steps[nth]].request);
        if (steps.size() > most_shown)
            text += fmt::format(" and {} more", steps.size() - most_shown);
        return path.empty() || steps.size() == 1 ? path + text : path + '(' + text + ')';
    }

    Search& search_;
    const Plan& plan_;
    std::string free_;
};

} // namespace

std::string explain_refusal(Search& search, bool is_busy) {
    if (const Request* request = search.plan.unknown_type())
        return term(*request) + ": " + describe_unknown_type(search.cluster, request->type);

    std::string text;
    try {
        text = Explainer(search, is_busy).list(Plan::top, 1, "");
    } catch (const OutOfWork&) {
        text = "no placement exists, and the work limit left no time to count why";
    }
    if (!is_busy)
        text += describe_failed_comparison(search);
    const std::string unknown = is_busy ? "" : describe_unknown_name(search.cluster, search.plan);
    return unknown.empty() ? text : text + "; " + unknown;
}

} // namespace allot::matching
