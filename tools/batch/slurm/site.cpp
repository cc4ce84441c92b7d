#include "tools/batch/slurm/site.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::batch::slurm {
namespace {

/// "alice" of "alice(4242)"
std::string_view without_id(std::string_view name) {
    return take_until(name, '(');
}

enum class Bounds : std::uint8_t { jobs, total, most, least, minutes };

struct AccountLimit {
    Bounds bounds;
    const char* key; ///< in an association's record; empty if only a QOS has it
    const char* qos_key;
    const char* resource; ///< empty for a plain number
    const char* reason;   ///< as a job that it holds back has it, after "Assoc"
    const char* qos_reason;
};

constexpr auto account_limits = std::to_array<AccountLimit>({
    {Bounds::jobs, "MaxJobs", "MaxJobsPU", "", "MaxJobsLimit", "MaxJobsPerUserLimit"},
    {Bounds::jobs, "MaxSubmitJobs", "MaxSubmitJobsPU", "", "MaxSubmitJobLimit",
     "MaxSubmitJobPerUserLimit"},
    {Bounds::jobs, "GrpJobs", "GrpJobs", "", "GrpJobsLimit", "GrpJobsLimit"},
    {Bounds::jobs, "GrpSubmitJobs", "GrpSubmitJobs", "", "GrpSubmitJobsLimit",
     "GrpSubmitJobsLimit"},
    {Bounds::total, "GrpTRES", "GrpTRES", "node", "GrpNodeLimit", "GrpNodeLimit"},
    {Bounds::total, "GrpTRES", "GrpTRES", "cpu", "GrpCpuLimit", "GrpCpuLimit"},
    {Bounds::total, "", "MaxTRESPU", "node", "", "MaxNodePerUserLimit"},
    {Bounds::total, "", "MaxTRESPU", "cpu", "", "MaxCpuPerUserLimit"},
    {Bounds::most, "MaxTRESPJ", "MaxTRESPJ", "node", "MaxNodePerJobLimit", "MaxNodePerJobLimit"},
    {Bounds::most, "MaxTRESPJ", "MaxTRESPJ", "cpu", "MaxCpuPerJobLimit", "MaxCpuPerJobLimit"},
    {Bounds::least, "", "MinTRESPJ", "node", "", "MinNode"},
    {Bounds::least, "", "MinTRESPJ", "cpu", "", "MinCpuNotSatisfied"},
    {Bounds::minutes, "MaxWallPJ", "MaxWallPJ", "", "MaxWallDurationPerJobLimit",
     "MaxWallDurationPerJobLimit"},
});

void lower(std::int64_t& limit, std::int64_t value) {
    limit = std::min(limit, value);
}

/// CPUs count as so many whole nodes, or as a part of one.
void apply(const AccountLimit& limit, std::int64_t value, const JobOwner& first,
           std::int64_t node_cpus, Limits& limits) {
    const bool is_cpus = limit.resource == std::string_view("cpu");
    const auto nodes = [&](std::int64_t amount) {
        const bool has_part = amount > 0 && limits.lends_parts;
        return is_cpus ? std::max<std::int64_t>(amount / node_cpus, has_part ? 1 : 0) : amount;
    };
    switch (limit.bounds) {
    case Bounds::jobs:
        return lower(limits.max_granted, value - first.jobs);
    case Bounds::total:
        return lower(limits.max_total, nodes(value - (is_cpus ? first.cpus : first.nodes)));
    case Bounds::most:
        return lower(limits.max_nodes, nodes(value));
    case Bounds::minutes:
        return lower(limits.max_seconds, value * 60);
    case Bounds::least:
        limits.lends_parts = limits.lends_parts && (!is_cpus || value <= 1);
        limits.min_nodes =
            std::max(limits.min_nodes, is_cpus ? (value + node_cpus - 1) / node_cpus : value);
    }
}

} // namespace

Site::Site(const Commands& slurm, const JobOwner& submitter)
    : submitter_(submitter), config_(Record::of_config(slurm.show({"config"}))) {
    for (Record& partition : parse_records(slurm.show({"partitions"}), "PartitionName="))
        if (submitter.partition.empty() ? partition.text("Default") == "YES"
                                        : partition.text("PartitionName") == submitter.partition)
            partition_ = std::move(partition);
    if (boost::contains(config_.text("AccountingStorageEnforce"), "limits"))
        read_accounts(slurm);
}

/// The controller's copy is read, since compute nodes often cannot reach slurmdbd.
void Site::read_accounts(const Commands& slurm) {
    for (const std::string_view qos : {partition_.text("QoS"), std::string_view(submitter_.qos)})
        if (!qos.empty() && qos != "N/A")
            for (Record& record : parse_records(
                     slurm.show({"assoc_mgr", "flags=qos", fmt::format("qos={}", qos)}), "QOS="))
                sources_.push_back({std::move(record), true});

    const std::string user(trim(slurm.run({"id", "-un"})));
    const std::vector<Record> all =
        parse_records(slurm.show({"assoc_mgr", "flags=assoc", "users=" + user}), "ClusterName=");
    const auto is_own = [&](const Record& one, std::string_view partition) {
        return without_id(one.text("UserName")) == user && one.text("Partition") == partition &&
               (submitter_.account.empty() ? one.text("DefAssoc") == "Yes"
                                           : one.text("Account") == submitter_.account);
    };
    auto own = std::ranges::find_if(
        all, [&](const Record& one) { return is_own(one, partition_.text("PartitionName")); });
    if (own == all.end())
        own = std::ranges::find_if(all, [&](const Record& one) { return is_own(one, ""); });
    if (own == all.end())
        return;
    sources_.push_back({*own});
    for (std::string_view account = own->text("Account"); !account.empty();) {
        const auto above = std::ranges::find_if(all, [&](const Record& one) {
            return one.text("UserName").empty() && one.text("Account") == account;
        });
        if (above == all.end())
            return;
        sources_.push_back({*above, false, true});
        account = without_id(above->text("ParentAccount"));
    }
}

std::int64_t Site::memory_of(const NodeRecord& node) const {
    std::int64_t most = node.memory_mib;
    for (const Record* record : {&partition_, &config_}) {
        const std::int64_t per_cpu = record->number("MaxMemPerCPU").value_or(0);
        const std::int64_t cap =
            per_cpu > 0 ? per_cpu * node.cpus : record->number("MaxMemPerNode").value_or(0);
        if (cap > 0)
            return std::min(most, cap);
    }
    return most;
}

Limits Site::limits(std::int64_t node_cpus) const {
    Limits limits;
    apply_partition(limits);
    apply_accounts(limits, std::max<std::int64_t>(node_cpus, 1));
    return limits;
}

void Site::apply_partition(Limits& limits) const {
    limits.lends_parts = boost::contains(config_.text("SelectType"), "cons_") &&
                         !partition_.empty() && partition_.text("OverSubscribe") != "EXCLUSIVE" &&
                         partition_.text("Exclusive") != "NODE";
    // A QOS may be exempt from the partition's limits, and then nothing shows that.
    if (const auto most = partition_.number("MaxNodes")) {
        limits.max_nodes = *most;
        limits.words.push_back(fmt::format("PartitionNodeLimit (MaxNodes={})", *most));
    }
    if (const auto least = partition_.number("MinNodes"); least > 1) {
        limits.min_nodes = *least;
        limits.words.push_back(fmt::format("PartitionNodeLimit (MinNodes={})", *least));
    }
    if (const std::string_view time = partition_.text("MaxTime"); !time.empty())
        if (const double seconds = parse_duration(time); seconds > 0)
            limits.max_seconds = std::min(static_cast<std::int64_t>(seconds), Limits::any);
}

void Site::apply_accounts(Limits& limits, std::int64_t node_cpus) const {
    for (const AccountLimit& limit : account_limits) {
        const std::string_view resource = limit.resource;
        for (const auto& [record, is_qos, is_parent] : sources_) {
            const std::string_view key = is_qos ? limit.qos_key : limit.key;
            const bool is_group = key.starts_with("Grp");
            const auto value = resource.empty() ? record.number(key) : record.number(key, resource);
            if (!value || (is_parent && !is_group))
                continue;
            apply(limit, *value, submitter_, node_cpus, limits);
            limits.words.push_back(fmt::format("{}{} ({}={}{}{})", is_qos ? "QOS" : "Assoc",
                                               is_qos ? limit.qos_reason : limit.reason, key,
                                               resource, resource.empty() ? "" : "=", *value));
            if (is_qos || !is_group)
                break;
        }
    }
}

Objection objection_in(std::string_view words) {
    // The first that is found counts.
    constexpr auto signs = std::to_array<std::pair<std::string_view, Objection>>({
        {"Submit", Objection::too_many_submitted},
        {"PerAccount", Objection::none},
        {"RunMin", Objection::none},
        {"AssocMaxJobsLimit", Objection::too_many_jobs},
        {"MaxJobsPerUser", Objection::too_many_jobs},
        {"PerUser", Objection::too_much_in_all},
        {"AssocGrp", Objection::too_much_in_group},
        {"QOSGrp", Objection::too_much_in_group},
        {"WallDurationPerJob", Objection::too_long},
        {"MinutesPerJob", Objection::too_long},
        {"PartitionTimeLimit", Objection::too_long},
        {"Requested time limit is invalid", Objection::too_long},
        {"PerJob", Objection::too_large},
        {"QOSMinNode", Objection::too_small},
        {"QOSMinCpu", Objection::too_small},
        {"PartitionNodeLimit", Objection::node_count},
        {"Node count specification invalid", Objection::node_count},
        {"QOSMin", Objection::hopeless},
        {"PerNode", Objection::hopeless},
        {"MaxMemPerLimit", Objection::hopeless},
        {"PartitionConfig", Objection::hopeless},
        {"BadConstraints", Objection::hopeless},
        {"Invalid", Objection::hopeless},
        {"NotAllowed", Objection::hopeless},
    });
    for (const auto& [sign, objection] : signs)
        if (boost::contains(words, sign))
            return objection;
    return Objection::none;
}

} // namespace allot::batch::slurm
