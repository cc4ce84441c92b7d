#include "tools/cli/match/find.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

namespace allot::cli {
namespace {

using plugin::BookingKind;

void check(const Constraint& criteria) {
    using enum Constraint::Op;
    if (criteria.op == hostlist || criteria.op == ranks || criteria.op == compare)
        throw InputError("find takes only NAME and NAME=VALUE, joined by and, or and not");
    std::ranges::for_each(criteria.operands, check);
}

bool holds(const Constraint& criteria, const Properties& facts) {
    const auto operand_holds = [&](const Constraint& one) { return holds(one, facts); };
    if (criteria.op == Constraint::Op::any)
        return std::ranges::any_of(criteria.operands, operand_holds);
    return (criteria.op == Constraint::Op::not_all) !=
           (std::ranges::all_of(criteria.operands, operand_holds) &&
            std::ranges::all_of(criteria.values, std::bind_front(has_property, std::cref(facts))));
}

class Finder {
public:
    Finder(const plugin::Calendar& calendar, const Constraint& criteria)
        : calendar_(calendar), cluster_(calendar.held_now().cluster()), criteria_(criteria) {}

    /// Returns whether all of it passes.
    bool visit(Vertex vertex) {
        const std::size_t before = found.size();
        const std::vector<Vertex> inside = children_of(vertex);
        bool passes = !inside.empty() || holds(criteria_, facts_of(vertex));
        for (const Vertex child : inside)
            passes &= visit(child);
        if (passes) {
            found.resize(before);
            found.push_back(vertex);
        }
        return passes;
    }

    std::vector<Vertex> found;

private:
    std::vector<Vertex> children_of(Vertex vertex) const {
        const auto [location, part] = vertex;
        std::vector<Vertex> children;
        for (PartId child = part + 1; child < cluster_.part(vertex).end;
             child = cluster_.part({location, child}).end)
            children.push_back({location, child});
        for (LocationId child = location + 1; part == 0 && child < cluster_.location(location).end;
             child = cluster_.location(child).end)
            children.push_back({child});
        return children;
    }

    Properties facts_of(Vertex leaf) const {
        Properties facts = cluster_.properties({leaf.location});
        std::ranges::copy(cluster_.properties(leaf), std::back_inserter(facts));
        std::set<BookingKind> kinds;
        for (const auto& [record, hold, from] : calendar_.index().on(leaf.location)) {
            if (hold.use == Use::shared || leaf.part < hold.begin || leaf.part >= hold.end)
                continue;
            kinds.insert(record->booking.kind);
            if (record->booking.is_held())
                facts.push_back(fmt::format("jobid-alloc={}", record->booking.whose));
        }
        // set-status books what is down as gathered.
        const bool is_down = cluster_.is_down(leaf) || kinds.contains(BookingKind::gathered);
        facts.insert(
            facts.end(),
            {is_down ? "status=down" : "status=up",
             kinds.contains(BookingKind::allocation) ? "sched-now=allocated" : "sched-now=free",
             kinds.contains(BookingKind::reservation) ? "sched-future=reserved"
                                                      : "sched-future=free"});
        std::ranges::sort(facts);
        return facts;
    }

    const plugin::Calendar& calendar_;
    const Cluster& cluster_;
    const Constraint& criteria_;
};

} // namespace

std::vector<Vertex> find_vertices(const plugin::Calendar& calendar, const Constraint& criteria) {
    check(criteria);
    Finder finder{calendar, criteria};
    finder.visit({});
    return std::move(finder.found);
}

} // namespace allot::cli
