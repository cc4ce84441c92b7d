#include "test/proof/report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::proof {
namespace {

std::string fault_in(const Scenario& scenario) {
    try {
        Trial trial(scenario.tree, scenario.policy);
        for (const Step& step : scenario.steps)
            trial.take(step);
        trial.finish();
        return "";
    } catch (const std::exception& fault) {
        return fault.what();
    }
}

/// A fault's words up to its particulars.
std::string kind_of(const std::string& fault) {
    return fault.substr(0, fault.find(':'));
}

std::vector<Request> simpler_forms(const Request& request) {
    std::vector<Request> forms(6, request);
    forms[0].constraints = {};
    forms[1].ids = {};
    forms[2].exclusive.reset();
    forms[3].count = Count::exactly(request.count.min);
    if (request.count.min > 1 && request.count.min < 100)
        forms[4].count = Count::exactly(request.count.min - 1);
    if (!request.is_slot())
        forms[5].with.clear();
    std::erase(forms, request);
    forms.insert(forms.end(), request.with.begin(), request.with.end());
    return forms;
}

std::vector<std::vector<Request>> simpler_lists(const std::vector<Request>& list) {
    std::vector<std::vector<Request>> lists;
    for (std::size_t at = 0; at < list.size(); ++at) {
        if (list.size() > 1) {
            lists.push_back(list);
            lists.back().erase(lists.back().begin() + at);
        }
        for (const Request& form : simpler_forms(list[at]))
            lists.emplace_back(list)[at] = form;
        for (const std::vector<Request>& with : simpler_lists(list[at].with))
            lists.emplace_back(list)[at].with = with;
    }
    return lists;
}

std::vector<Jobspec> simpler_jobspecs(const Jobspec& jobspec) {
    std::vector<Jobspec> jobspecs;
    if (!jobspec.constraints.always_holds())
        jobspecs.emplace_back(jobspec).constraints = {};
    for (std::string Jobspec::*type : {&Jobspec::within, &Jobspec::spread, &Jobspec::near})
        if (!(jobspec.*type).empty())
            (jobspecs.emplace_back(jobspec).*type).clear();
    if (jobspec.max_hops)
        jobspecs.emplace_back(jobspec).max_hops.reset();
    for (const std::vector<Request>& list : simpler_lists(jobspec.resources))
        jobspecs.emplace_back(jobspec).resources = list;
    return jobspecs;
}

class Shrinker {
public:
    explicit Shrinker(Scenario& scenario)
        : scenario_(scenario), kind_(kind_of(fault_in(scenario))) {}

    /// Returns whether anything went.
    bool shrink() {
        shrunk_ = false;
        for (std::size_t at = scenario_.steps.size(); at-- > 0;)
            attempt([&](Scenario& less) { less.steps.erase(less.steps.begin() + at); });
        for (int vertex = 1; vertex < scenario_.tree.size();)
            if (!attempt([&](Scenario& less) { less.tree = less.tree.without(vertex); }))
                ++vertex;
        for (std::size_t at = 0; at < scenario_.steps.size(); ++at)
            for (const Jobspec& simpler : simpler_jobspecs(scenario_.steps[at].jobspec))
                if (attempt([&](Scenario& less) {
                        less.steps[at].jobspec = less.steps[at].shuffled = simpler;
                    }))
                    break;
        return shrunk_;
    }

private:
    template <typename Change>
    bool attempt(Change change) {
        Scenario less = scenario_;
        change(less);
        if (kind_of(fault_in(less)) != kind_)
            return false;
        scenario_ = std::move(less);
        shrunk_ = true;
        return true;
    }

    Scenario& scenario_;
    std::string kind_;
    bool shrunk_ = false;
};

std::string script_for(const Scenario& scenario) {
    std::string files = fmt::format("cat >cluster.json <<'END'\n{}END\n", scenario.tree.jgf());
    std::string commands;
    std::map<int, std::size_t> ids;
    for (const Step& step : scenario.steps) {
        if (step.action == Step::Action::allocate) {
            const std::size_t id = ids.size() + 1;
            ids[step.job] = id;
            files += fmt::format("echo '{}' >{}.json\n", to_json(step.jobspec), id);
            if (step.shuffled != step.jobspec)
                files += fmt::format("echo '{}' >{}-shuffled.json\n", to_json(step.shuffled), id);
            if (const Most& most = step.most; most != Most{})
                commands +=
                    fmt::format("# at most {} nodes besides [{}], {} cores and {} GPUs\n",
                                most.nodes, fmt::join(most.own_hosts, ","), most.cores, most.gpus);
            commands += fmt::format("match allocate {}.json\n", id);
        } else if (step.action != Step::Action::release) {
            commands += fmt::format(
                "# {} {}\n", step.action == Step::Action::drain ? "drain" : "undrain", step.host);
        } else if (ids.contains(step.job)) {
            commands += fmt::format("cancel {}\n", ids[step.job]);
        }
    }
    return fmt::format("{}allot match --cluster cluster.json --policy {} <<'END'\n{}END\n", files,
                       scenario.policy == Policy::low ? "low" : "pack", commands);
}

} // namespace

std::string report(Scenario scenario) {
    for (Shrinker shrinker(scenario); shrinker.shrink();) {
    }
    return fmt::format("# {}\n{}{}", fault_in(scenario), scenario.tree.outline(),
                       script_for(scenario));
}

} // namespace allot::proof
