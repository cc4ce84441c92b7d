#include "tools/batch/slurm/salloc.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::batch::slurm {
namespace {

std::string comment_of(const Commands& slurm, const std::string& job) {
    // It may contain anything, so it is asked for alone.
    const std::string mark = "comment of " + job + '=';
    const std::string output =
        slurm.run({"squeue", "--noheader", "--all", "--jobs=" + job, "--format=comment of %A=%k"});
    const std::size_t at = output.find(mark);
    std::string_view rest =
        std::string_view(output).substr(at == std::string::npos ? output.size() : at + mark.size());
    const std::string_view comment = take_line(rest);
    return std::string(comment == "(null)" ? "" : comment);
}

} // namespace

JobTemplate::JobTemplate(const Commands& slurm, const std::vector<JobRecord>& first, Words options)
    : users_(std::move(options)) {
    for (const std::string& option : users_)
        if (!option.starts_with('-') || option.size() < 3)
            throw InputError(fmt::format("--parent-option takes one option of salloc with its "
                                         "value, such as --qos=high, and not {}",
                                         quote(option)));
    const JobRecord job = first.empty() ? JobRecord{} : first.front();
    submitter_ = {value_of("--account=", "-A").value_or(job.account),
                  value_of("--partition=", "-p").value_or(job.partition),
                  value_of("--qos=", "-q").value_or(job.qos)};
    // Another account's or QOS's limits do not count the first job.
    if (submitter_.account == job.account && submitter_.qos == job.qos) {
        for (const JobRecord& component : first) {
            ++submitter_.jobs;
            submitter_.nodes += std::ssize(component.nodes);
            submitter_.cpus += component.cpus;
        }
    }
    excluded_ = nodes_in(job.excluded);
    excluded_.merge(nodes_in(value_of("--exclude=", "-x").value_or("")));
    if (const auto time = value_of("--time=", "-t"))
        if (const double seconds = parse_duration_in(BareNumber::minutes, *time); seconds > 0)
            seconds_ = static_cast<std::int64_t>(seconds);

    const auto copy = [this](std::string_view name, const std::string& value) {
        if (!value.empty())
            copied_.push_back(fmt::format("--{}={}", name, value));
    };
    copy("account", job.account);
    copy("partition", job.partition);
    copy("qos", job.qos);
    // A star marks the user's default, which needs no asking.
    copy("wckey", job.wckey.starts_with('*') ? "" : job.wckey);
    copy("comment", first.empty() ? "" : comment_of(slurm, job.id));
    if (submitter_.partition == job.partition) {
        copy("reservation", job.reservation);
        copy("constraint", job.features);
    }
}

/// The value of the last "--name=VALUE" or "-xVALUE".
std::optional<std::string> JobTemplate::value_of(std::string_view long_form,
                                                 std::string_view short_form) const {
    std::optional<std::string> value;
    for (const std::string& option : users_)
        for (const std::string_view form : {long_form, short_form})
            if (option.starts_with(form))
                value = option.substr(form.size());
    return value;
}

bool JobTemplate::fixes_size() const {
    return std::ranges::any_of(users_, [](const std::string& option) {
        return starts_with_any(option, {"--exclusive", "--mem", "--cpus-per", "--ntasks", "--gres",
                                        "--gpus", "-c", "-n", "-G"});
    });
}

Words JobTemplate::options(const Words& size, std::optional<std::int64_t> minutes) const {
    Words all = copied_;
    if (minutes)
        all.push_back(fmt::format("--time={}", *minutes));
    // salloc refuses two ways of asking for memory.
    const bool has_memory =
        std::ranges::any_of(users_, [](auto& one) { return one.starts_with("--mem-per"); });
    std::ranges::copy_if(size, std::back_inserter(all),
                         [&](auto& one) { return !(has_memory && one.starts_with("--mem=")); });
    all.insert(all.end(), users_.begin(), users_.end());
    return all;
}

std::optional<Words> size_options(const ParentNeed& need,
                                  std::span<const NodeRecord* const> candidates, const Site& site,
                                  bool is_exclusive) {
    std::int64_t cpus_per_core = 1;
    std::int64_t least_memory = site.memory_of(*candidates.front());
    bool are_alike = true;
    bool is_capped = false;
    for (const NodeRecord* node : candidates) {
        cpus_per_core =
            std::max(cpus_per_core, node->cpus / std::max<std::int64_t>(node->cores, 1));
        are_alike = are_alike && node->cpus == candidates.front()->cpus &&
                    node->memory_mib == candidates.front()->memory_mib;
        is_capped = is_capped || site.memory_of(*node) < node->memory_mib;
        least_memory = std::min(least_memory, site.memory_of(*node));
    }
    Words options;
    if (is_exclusive) {
        options = {"--exclusive", fmt::format("--mem={}", is_capped ? least_memory : 0)};
    } else if (need.cores > 0 || are_alike) {
        options = {fmt::format("--cpus-per-task={}", need.cores > 0 ? need.cores * cpus_per_core
                                                                    : candidates.front()->cpus)};
        // With this, Slurm 22.05 gives a range only its minimum.
        if (need.least_nodes == need.nodes)
            options.emplace_back("--ntasks-per-node=1");
        if (const std::int64_t memory = need.cores > 0 ? need.memory_mib : least_memory; memory > 0)
            options.push_back(fmt::format("--mem={}", memory));
    } else {
        return std::nullopt;
    }
    if (need.gpus > 0)
        options.push_back(fmt::format("--gres=gpu:{}", need.gpus));
    return options;
}

} // namespace allot::batch::slurm
