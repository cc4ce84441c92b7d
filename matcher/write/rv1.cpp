#include "matcher/write/rv1.hpp"

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/write/json.hpp"
#include "matcher/write/path_maker.hpp"
#include "matcher/write/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace allot {
namespace {

/// Appends the JSON members that describe a share, each after a comma, or nothing.
using Describe = void (*)(std::string& out, const HostResources& share);

/// R cannot split a core or a GPU, so it names each of which the job has a part.
void describe_children(std::string& out, const HostResources& share) {
    out += R"(,"children":{"core":)";
    if (share.split_cores.empty()) {
        append_quoted(out, share.cores);
    } else {
        IdSet cores = share.cores;
        cores.add(share.split_cores);
        append_quoted(out, cores);
    }
    if (!share.gpus.empty()) {
        out += R"(,"gpu":)";
        append_quoted(out, share.gpus);
    }
    out += '}';
}

void describe_extras(std::string& out, const HostResources& share) {
    if (share.by_thread) {
        out += R"(,"hwthread":)";
        append_quoted(out, share.threads);
    }
    if (share.memory > 0) {
        out += R"(,"memory_mib":)";
        append_amount(out, share.memory, mebibyte);
    }
    if (share.storage > 0) {
        out += R"(,"storage_mib":)";
        append_amount(out, share.storage, mebibyte);
    }
    if (!share.gpu_shares.empty()) {
        out += R"(,"gpu_shares":{)";
        for (const GpuShare& held : share.gpu_shares) {
            append_comma(out);
            out += fmt::format(R"("{}":{})", held.gpu, share_text(held.share));
        }
        out += '}';
    }
}

bool has_extras(const HostResources& share) {
    return share.by_thread || share.memory > 0 || share.storage > 0 || !share.gpu_shares.empty();
}

/// An array with one entry for all the ranks that are described alike, by lowest rank.
void append_rank_groups(std::string& out, const Summary& summary, Describe describe) {
    using Groups = std::map<std::string, IdSet>;
    Groups groups;
    std::vector<Groups::value_type*> group_of_share;
    group_of_share.reserve(summary.shares.size());
    for (const HostResources& share : summary.shares) {
        std::string description;
        description.reserve(64);
        describe(description, share);
        group_of_share.push_back(&*groups.try_emplace(std::move(description)).first);
    }
    for (const Summary::Host& host : summary.hosts)
        group_of_share[host.share]->second.add(host.rank);

    out += '[';
    for (const Summary::Host& host : summary.hosts) {
        const auto& [description, ranks] = *group_of_share[host.share];
        if (ranks.ranges().front().first != host.rank || description.empty())
            continue;
        append_comma(out);
        out += R"({"rank":)";
        append_quoted(out, ranks);
        out += description;
        out += '}';
    }
    out += ']';
}

void append_nodelist(std::string& out, const Cluster& cluster, const Summary& summary) {
    std::vector<std::string_view> names;
    names.reserve(summary.hosts.size());
    for (const Summary::Host& host : summary.hosts)
        names.emplace_back(cluster.location(host.location).name);
    out += R"(,"nodelist":[)";
    if (!names.empty())
        append_quoted(out, fold_hostlist(names));
    out += ']';
}

/// RFC 20 bars some characters, and keeps properties that start with '+' out of a job's R.
bool may_be_in_r(std::string_view property) {
    const auto is_barred = [](char c) {
        return c == '!' || c == '&' || c == '\'' || c == '"' || c == '^' || c == '`' || c == '|' ||
               c == '(' || c == ')';
    };
    return !property.starts_with('+') && std::ranges::none_of(property, is_barred);
}

/// A property, and the ranks of one kind of host that has it.
using Holder = std::pair<std::string_view, const IdSet*>;

IdSet all_ranks(std::span<const Holder> holders) {
    if (holders.size() == 1)
        return *holders[0].second;
    IdSet ranks = all_ranks(holders.first(holders.size() / 2));
    ranks.add(all_ranks(holders.subspan(holders.size() / 2)));
    return ranks;
}

void append_properties(std::string& out, const Cluster& cluster, const Summary& summary) {
    std::map<KindId, IdSet> ranks_of_kind;
    for (const Summary::Host& host : summary.hosts)
        ranks_of_kind[cluster.location(host.location).kind].add(host.rank);

    std::vector<Holder> holders;
    holders.reserve(16);
    for (const auto& [kind, ranks] : ranks_of_kind)
        for (const std::string& property : cluster.kinds()[kind].properties)
            if (may_be_in_r(property))
                holders.emplace_back(property, &ranks);
    if (holders.empty())
        return;
    if (ranks_of_kind.size() > 1)
        std::ranges::sort(holders, {}, &Holder::first);

    out += R"(,"properties":{)";
    for (auto next = holders.begin(); next != holders.end();) {
        const auto first = next;
        while (++next != holders.end() && next->first == first->first)
            continue;
        append_comma(out);
        append_quoted(out, first->first);
        out += ':';
        if (next - first == 1)
            append_quoted(out, *first->second);
        else
            append_quoted(out, all_ranks({first, next}));
    }
    out += '}';
}

void append_validity(std::string& out, Validity validity) {
    if (validity.start > 0)
        out += fmt::format(R"(,"starttime":{})", validity.start);
    if (validity.expiration > 0)
        out += fmt::format(R"(,"expiration":{})", validity.expiration);
}

void append_outside(std::string& out, const Cluster& cluster, const Summary& summary) {
    out += '[';
    PathMaker paths(cluster);
    for (const Summary::Outside& entry : summary.outside) {
        const Type& type = cluster.types()[cluster.part(entry.vertex).type];
        append_comma(out);
        out += R"({"path":)";
        append_quoted(out, paths.of(entry.vertex));
        if (type.is_pool()) {
            out += R"(,"amount":)";
            append_amount(out, entry.amount, type.unit_size);
            out += R"(,"unit":)";
            append_quoted(out, type.unit);
        }
        out += '}';
    }
    out += ']';
}

void append_scheduling(std::string& out, const Cluster& cluster, const Summary& summary) {
    const bool extras = std::ranges::any_of(summary.shares, has_extras);
    if (!extras && summary.outside.empty())
        return;
    out += R"(,"scheduling":{"writer":"allot")";
    if (extras) {
        out += R"(,"hosts":)";
        append_rank_groups(out, summary, describe_extras);
    }
    if (!summary.outside.empty()) {
        out += R"(,"outside":)";
        append_outside(out, cluster, summary);
    }
    out += '}';
}

} // namespace

void append_rv1(std::string& out, const Cluster& cluster, const Placement& placement,
                Validity validity) {
    append_rv1(out, cluster, placement, holds_of(cluster, placement), validity);
}

void append_rv1(std::string& out, const Cluster& cluster, const Placement& placement,
                std::span<const Hold> holds, Validity validity) {
    const Summary summary = summary_of(cluster, placement, holds);
    out += R"({"version":1,"execution":{"R_lite":)";
    append_rank_groups(out, summary, describe_children);
    append_nodelist(out, cluster, summary);
    if (summary.slots > 0) {
        out += R"(,"nslots":)";
        append_number(out, summary.slots);
    }
    append_properties(out, cluster, summary);
    append_validity(out, validity);
    out += '}';
    append_scheduling(out, cluster, summary);
    out += '}';
}

} // namespace allot
