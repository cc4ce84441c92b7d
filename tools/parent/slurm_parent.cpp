#include "tools/parent/slurm_parent.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/parent/further_job.hpp"
#include "tools/parent/slurm_offer.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ctime>

namespace allot::parent {
namespace {

/// The value of the last "--name=VALUE" or "-xVALUE".
std::optional<std::string> value_of(const batch::Words& options, std::string_view long_form,
                                    std::string_view short_form) {
    std::optional<std::string> value;
    for (const std::string& option : options)
        for (const std::string_view form : {long_form, short_form})
            if (option.starts_with(form))
                value = option.substr(form.size());
    return value;
}

batch::SlurmJob running_job(const std::string& id) {
    const std::optional<batch::SlurmJob> job = batch::Slurm().job(id);
    if (!job || job->state != "RUNNING")
        throw std::runtime_error(fmt::format("Slurm job {} is not running", printable(id)));
    return *job;
}

} // namespace

SlurmParent::SlurmParent(dispatch::Hub& hub, const std::string& first_job, batch::Words options,
                         std::span<const HostTopology> held)
    : hub_(hub), options_(std::move(options)),
      job_name_(fmt::format("allot-{}-{}", first_job, getpid())) {
    for (const std::string& option : options_)
        if (!option.starts_with('-') || option.size() < 3)
            throw InputError(fmt::format("--parent-option takes one option of salloc with its "
                                         "value, such as --qos=high, and not {}",
                                         quote(option)));
    first_ = running_job(first_job);
    if (const auto other = value_of(options_, "--partition=", "-p");
        other && *other != first_.partition) {
        first_.partition = *other;
        first_.reservation = first_.features = "";
    }
    partition_ = batch::Slurm().nodes_of(first_.partition);
    if (partition_.empty())
        throw InputError(fmt::format("Slurm's partition {} has no nodes", quote(first_.partition)));

    const Nodes excluded = nodes_in(value_of(options_, "--exclude=", "-x").value_or(""));
    std::vector<batch::SlurmNode> nodes = partition_;
    std::erase_if(nodes, [&](auto& node) { return excluded.contains(node.name); });
    if (nodes.empty())
        throw InputError("--parent-option excludes every node of the partition");
    offer_ = offer_of(nodes, held);
}

std::unique_ptr<Lease> SlurmParent::lease(const batch::Interrupt& interrupt) const {
    return further_job(*this, interrupt);
}

std::optional<std::int64_t> SlurmParent::minutes_left_at(double time) const {
    if (first_.end == 0)
        return std::nullopt;
    if (time >= first_.end)
        throw std::runtime_error("the first job's time is up");
    return std::llround(std::ceil((first_.end - time) / 60));
}

batch::Words SlurmParent::salloc_command(std::size_t count, const Nodes& candidates) const {
    // Slurm 22.05 takes every node of a --nodelist, so the choice is given by what it leaves out.
    Nodes excluded;
    std::optional<std::int64_t> gpus;
    for (const batch::SlurmNode& node : partition_)
        if (candidates.contains(node.name))
            gpus = std::min(gpus.value_or(node.gpus), node.gpus);
        else
            excluded.insert(node.name);

    batch::Words command{"salloc", "--exclusive", "--mem=0", "--no-kill", "--no-bell"};
    const auto add = [&](std::string_view name, const std::string& value) {
        if (!value.empty())
            command.push_back(fmt::format("--{}={}", name, value));
    };
    add("account", first_.account);
    add("partition", first_.partition);
    add("qos", first_.qos);
    add("reservation", first_.reservation);
    add("constraint", first_.features);
    if (const auto minutes = minutes_left_at(static_cast<double>(std::time(nullptr))))
        add("time", std::to_string(*minutes));
    if (gpus > 0)
        add("gres", fmt::format("gpu:{}", *gpus));
    command.insert(command.end(), options_.begin(), options_.end());
    add("job-name", job_name_);
    add("nodes", std::to_string(count));
    add("exclude", hostlist_of(excluded));
    return command;
}

} // namespace allot::parent
