#include "test/proof/generate.hpp"

#include "test/proof/exhaust.hpp"

#include <algorithm>
#include <set>

namespace allot::proof {
namespace {

constexpr int most_requests = 7;
constexpr int largest_count = 8;
constexpr int half_gibibyte_in_mebibytes = 512;

/// Whether each copy uses something up, so that a range of copies comes to an end.
bool uses_up(const Request& request) {
    if (request.is_slot())
        return std::ranges::all_of(request.with, uses_up);
    return request.exclusive.value_or(true);
}

int step_of(const Request& request) {
    return request.unit.starts_with('M') ? half_gibibyte_in_mebibytes : 1;
}

/// Writes each list with some vertex in mind, and asks mostly for what that vertex holds.
class Writer {
public:
    Writer(Dice& dice, const Tree& tree) : dice_(dice), tree_(tree) {}

    Jobspec write() {
        const int family = dice_.between(1, 100);
        Jobspec jobspec{.resources = family <= 12   ? packing()
                                     : family <= 27 ? random_hardware(dice_, tree_)
                                                    : list(outside, 0)};
        if (dice_.percent(12))
            jobspec.constraints = constraint(dice_.one_of(members(tree_.hosts())), 0);
        add_locality(dice_, tree_, jobspec);
        return jobspec;
    }

private:
    /// Slots of several shapes that compete for the same hosts, where first fit strands some.
    std::vector<Request> packing() {
        std::vector<Request> slots;
        for (int shapes = dice_.between(2, 3); shapes > 0; --shapes) {
            Request shape{.type = "slot", .label = std::to_string(shapes)};
            for (const char* type : {"core", "gpu", "memory"}) {
                const bool is_first = shape.with.empty();
                if (is_first || (tree_.of_type(type).any() && dice_.percent(40)))
                    shape.with.push_back(
                        {type, Count::exactly(dice_.between(1, is_first ? 3 : 2))});
            }
            slots.push_back(std::move(shape));
        }
        return slots;
    }

    std::vector<Request> list(int model, int slots_around) {
        std::vector<Request> requests;
        if (slots_around < 2 && left_ > 2 && dice_.percent(alternatives_))
            for (int count = dice_.percent(80) ? 2 : 3; count > 0; --count)
                requests.push_back(slot("xor_slot", model, slots_around));
        while (requests.empty() || (left_ > 0 && requests.size() < 3 && dice_.percent(42))) {
            const bool is_slot = slots_around < 2 && dice_.percent(slots_around == 0 ? 35 : 10);
            requests.push_back(is_slot ? slot("slot", model, slots_around)
                                       : vertices(model, slots_around));
        }
        shuffle_siblings(dice_, requests);
        return requests;
    }

    Request slot(const char* type, int model, int slots_around) {
        Request request{.type = type, .label = dice_.percent(50) ? "a" : "b"};
        --left_;
        const std::vector<int> hosts = members(tree_.hosts() & tree_.below(model));
        const bool for_one_host = !hosts.empty() && dice_.percent(45);
        request.with = list(for_one_host ? dice_.one_of(hosts) : model, slots_around + 1);
        request.count = count(dice_.percent(55) ? 1 : dice_.between(2, 3), 1, uses_up(request));
        return request;
    }

    /// Each type is as likely as any other, however few vertices it has, but nodes are likelier.
    int example_below(int model) {
        const Set& inside = tree_.below(dice_.percent(2) ? outside : model);
        std::set<std::string> types;
        for (const int vertex : members(inside))
            if (vertex != 0 || dice_.percent(15))
                types.insert(tree_[vertex].type);
        std::vector<std::string> weighted(types.begin(), types.end());
        if (types.contains("node"))
            weighted.insert(weighted.end(), 3, "node");
        return dice_.one_of(members(inside & tree_.of_type(dice_.one_of(weighted))));
    }

    Request vertices(int model, int slots_around) {
        const int example = example_below(model);
        const Spot& spot = tree_[example];
        Request request{.type = spot.type};
        --left_;
        if (dice_.percent(constraints_))
            request.constraints = constraint(example, 0);
        if (dice_.percent(constraints_ / 3))
            request.ids.add(std::max(0, spot.id - dice_.between(0, 1)), spot.id + 1);
        if (dice_.percent(overrides_))
            request.exclusive = dice_.percent(slots_around > 0 ? 15 : 50);
        if (spot.type == "gpu" && dice_.percent(shares_)) {
            request.share = random_share(dice_);
            request.exclusive.reset();
            return request;
        }
        if (!spot.unit.empty()) {
            if (spot.unit == "GiB" && dice_.percent(30))
                request.unit = dice_.one_of<std::string>({"GB", "GiB", "MB", "MiB"});
            request.count = count(dice_.between(1, 3), step_of(request), true);
            return request;
        }
        if (tree_.below(example).any() && left_ > 0 && dice_.percent(80))
            request.with = list(example, slots_around);
        const bool several = (tree_.below(model) & tree_.of_type(spot.type)).count() > 1;
        request.count = count(several && dice_.percent(35) ? 2 : 1, 1, true);
        if (dice_.between(1, 300) == 1)
            request.type = "fpga";
        return request;
    }

    Count count(int steps, std::int64_t step, bool may_be_unbounded) {
        const std::int64_t min = steps * step;
        Count made{min, min};
        if (!dice_.percent(ranges_))
            return made;
        made.max = may_be_unbounded && dice_.percent(50) ? Count::unbounded
                                                         : min + dice_.between(1, 4) * step;
        const int form = dice_.between(1, 10);
        if (form == 1) {
            made.operand = 2 * step;
        } else if (form == 2 || (form == 3 && min > 1)) {
            made.step = form == 2 ? '*' : '^';
            made.operand = 2;
        } else if (form == 4) {
            made.max = min + 3 * step;
            for (const std::int64_t value : {min, min + dice_.between(1, 2) * step, made.max})
                made.listed.add(value);
        }
        return made;
    }

    Constraint constraint(int example, int depth) {
        using Op = Constraint::Op;
        const int form = dice_.between(depth < 2 ? 1 : 4, 10);
        if (form <= 3) {
            Constraint joined{.op = dice_.one_of<Op>({Op::all, Op::any, Op::not_all, Op::not_all})};
            for (int count = dice_.between(1, 2); count > 0; --count)
                joined.operands.push_back(constraint(example, depth + 1));
            return joined;
        }
        if (form == 4)
            return comparison("gen", dice_.one_of<std::string>({"<", "<=", ">", ">="}),
                              dice_.percent(50) ? "1" : "2");
        const std::vector<std::string>& own = tree_[example].properties;
        if (form <= 8 && (!own.empty() || dice_.percent(20)))
            return {.op = Op::properties,
                    .values = {!own.empty() && dice_.percent(70)
                                   ? dice_.one_of(own)
                                   : dice_.one_of<std::string>({"fast", "gen", "gen=1"})}};
        Constraint named{.op = dice_.percent(60) ? Op::hostlist : Op::ranks};
        for (const int location :
             members((tree_.hosts() | Set().set(tree_.location_of(example))))) {
            if (location != tree_.location_of(example) && dice_.percent(50))
                continue;
            if (named.op == Op::hostlist)
                named.values.push_back(tree_[location].name);
            else
                named.ranks.add(std::max(0, tree_[location].rank));
        }
        return named;
    }

    Dice& dice_;
    const Tree& tree_;
    int left_ = dice_.between(2, most_requests);
    int alternatives_ = dice_.percent(15) ? 40 : 0;
    int constraints_ = dice_.percent(35) ? 35 : 0;
    int overrides_ = dice_.percent(50) ? 45 : 0;
    int shares_ = dice_.percent(40) ? 60 : 0;
    int ranges_ = dice_.percent(25) ? 35 : 0;
};

} // namespace

Jobspec random_jobspec(Dice& dice, const Tree& tree) {
    return Writer(dice, tree).write();
}

bool tighten(Dice& dice, const Tree& tree, const Load& load, const Most& most, Jobspec& jobspec) {
    const Limits limits(tree, jobspec, most);
    const auto job_fits = [&] {
        return first_that_fits(tree, load, limits, choices_of(tree, jobspec)) != nullptr;
    };
    // Requests that are spread unevenly must stay alike.
    if (std::ranges::any_of(all_requests(jobspec.resources), &Request::uneven) || !job_fits())
        return false;
    std::vector<Request*> growing = all_requests(jobspec.resources);
    std::erase_if(growing, [](const Request* one) {
        return one->count.is_range() || one->share > 0 || one->takes_all;
    });
    for (int failures_left = dice.between(1, 4); !growing.empty();) {
        Request* request = dice.one_of(growing);
        const Count before = request->count;
        request->count = Count::exactly(before.min + step_of(*request));
        const bool too_many = !job_fits();
        if (too_many || before.min >= largest_count * step_of(*request))
            std::erase(growing, request);
        if (!too_many)
            continue;
        const bool is_last = --failures_left == 0 || growing.empty();
        if (!is_last || dice.percent(60))
            request->count = before;
        if (is_last)
            return true;
    }
    return false;
}

void shuffle_siblings(Dice& dice, std::vector<Request>& requests) {
    for (int at = static_cast<int>(requests.size()) - 1; at >= 0; --at) {
        std::swap(requests[at], requests[dice.between(0, at)]);
        shuffle_siblings(dice, requests[at].with);
    }
}

std::vector<Request*> all_requests(std::vector<Request>& requests) {
    std::vector<Request*> all;
    for (Request& request : requests) {
        all.push_back(&request);
        for (Request* inner : all_requests(request.with))
            all.push_back(inner);
    }
    return all;
}

} // namespace allot::proof
