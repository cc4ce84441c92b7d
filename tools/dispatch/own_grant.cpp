#include "tools/dispatch/own_grant.hpp"

#include "include/allot.h"
#include "matcher/jobspec/constraint.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/journal/record.hpp"
#include "tools/wire/attributes.hpp"

#include <fmt/core.h>

namespace allot::dispatch {
namespace {

bool is_one(const wire::RequestAttribute& count) {
    const auto* text = std::get_if<std::string>(&count.value);
    const auto* number = std::get_if<double>(&count.value);
    return (text != nullptr && *text == "1") || (number != nullptr && *number == 1);
}

/// The job's own nodes, if the task might get nodes of two jobs and its launcher cannot span them.
process::Words job_to_keep_to(const wire::Submit& order) {
    const bool has_one_node = std::ranges::any_of(order.request, [](const auto& one) {
        return (one.key == PMIX_ALLOC_NUM_NODES || one.key == PMIX_NUM_SLOTS) && is_one(one);
    });
    return order.is_new && !has_one_node ? batch::reach_of(order.launcher) : process::Words{};
}

class OwnGrant final : public SlotSource {
public:
    OwnGrant(StepGrants& grants, const Submitter& submitter)
        : grants_(grants), submitter_(submitter) {}

    void request(SubmittedTask& task) override {
        is_new_ = task.order().is_new;
        own_job_ = job_to_keep_to(task.order());
        ask(task, attributes_for(task));
    }

    void withdraw(SubmittedTask& task) override {
        grants_.cancel(submitter_.nspace, task.order().name);
    }

    void exchange(SubmittedTask& task, const std::string& node, const std::string& why) override {
        if (!is_new_)
            return give_back(task, unstarted_for_want_of(node, why));
        if (!grants_.is_set_aside(node)) {
            excluded_.insert(node);
            failure_ = unstarted_for_want_of(node, why);
        }
        // Naming the step that it replaces, the request gets back its place in the queue.
        HeldStep& unused = *std::exchange(step_, nullptr);
        ask(task, attributes_for(task).add(ALLOT_STEP, unused.number));
        grants_.end(unused, unstarted_for_want_of(node, why).exit_code());
    }

    void give_back(SubmittedTask& task, wire::Finished outcome) override {
        grants_.end(
            *std::exchange(step_, nullptr), outcome.exit_code(),
            [&task, outcome] { task.finish(outcome); }, journal::account_of(outcome.record));
    }

    void give_back_ranks(const IdSet& ranks) override { grants_.end_ranks(*step_, ranks); }

    bool can_avoid(const std::string& node) const override {
        return is_new_ && grants_.is_set_aside(node);
    }

private:
    InfoArray attributes_for(const SubmittedTask& task) const {
        InfoArray request = request_of(task.order(), excluded_);
        if (own_job_.empty())
            return request;
        const Constraint own{.op = Constraint::Op::hostlist, .values = own_job_};
        return request.add(ALLOT_REQUIRES, to_text(own));
    }

    /// What its own job can never hold may yet fit a further one.
    void take_refusal(SubmittedTask& task, wire::Refused refused) {
        const bool never_fits = refused.status == PMIX_ERR_OUT_OF_RESOURCE;
        if (failure_ && refused.status != PMIX_ERR_JOB_CANCELED) {
            task.finish(*failure_);
        } else if (never_fits && !own_job_.empty() && !task.is_given_up()) {
            excluded_.insert(own_job_.begin(), own_job_.end());
            own_job_.clear();
            refused.reason += fmt::format("; {} cannot span two jobs", task.order().launcher[0]);
            refusal_by_own_job_ = std::move(refused);
            ask(task, attributes_for(task));
        } else {
            const bool names_nodes = refused.status == PMIX_ERR_BAD_PARAM; // that are now excluded
            task.refuse(never_fits || names_nodes ? refusal_by_own_job_.value_or(refused)
                                                  : refused);
        }
    }

    void ask(SubmittedTask& task, InfoArray request) {
        grants_.ask(
            {submitter_.nspace, task.order().name, std::move(request), is_new_,
             is_new_ ? "" : submitter_.spawner},
            [this, &task](HeldStep& step) {
                step_ = &step;
                step.on_stop = [&task, &step](const IdSet& ranks, events::Seconds grace) {
                    task.stop(grace, step.why_stopped(), ranks);
                };
                task.run_on(step.allocation, step.slots);
            },
            [this, &task](wire::Refused refused) { take_refusal(task, std::move(refused)); });
    }

    StepGrants& grants_;
    const Submitter& submitter_;
    bool is_new_ = true;
    HeldStep* step_ = nullptr;
    std::set<std::string> excluded_;
    process::Words own_job_; ///< if the request keeps to it
    std::optional<wire::Refused> refusal_by_own_job_;
    std::optional<wire::Finished> failure_; ///< the true reason, if no other node will do
};

class NamedNode final : public SlotSource {
public:
    void request(SubmittedTask& task) override {
        task.run_on("", std::array{ranks::Rank{task.order().node}});
    }
    /// It never waits.
    void withdraw(SubmittedTask& /*task*/) override {}
    void exchange(SubmittedTask& task, const std::string& node, const std::string& why) override {
        task.finish(unstarted_for_want_of(node, why));
    }
    void give_back(SubmittedTask& task, wire::Finished outcome) override {
        task.finish(std::move(outcome));
    }
    bool can_avoid(const std::string& /*node*/) const override { return false; }
};

} // namespace

InfoArray request_of(const wire::Submit& order, const std::set<std::string>& excluded) {
    return excluded.empty() ? wire::infos_of(order.request)
                            : wire::excluding(order.request, joined(excluded, ","));
}

std::shared_ptr<SlotSource> own_grant(StepGrants& grants, const Submitter& submitter) {
    return std::make_shared<OwnGrant>(grants, submitter);
}

std::shared_ptr<SlotSource> named_node() {
    return std::make_shared<NamedNode>();
}

} // namespace allot::dispatch
