#include "tools/batch/report.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>
#include <memory>

namespace allot::batch {
namespace {

std::vector<IdSet> all_cores() {
    hwloc_topology_t raw = nullptr;
    hwloc_topology_init(&raw);
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology{
        raw, hwloc_topology_destroy};
    hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(raw) != 0)
        throw InputError("hwloc cannot describe this host");
    const int depth = hwloc_get_type_or_below_depth(raw, HWLOC_OBJ_CORE);
    std::vector<IdSet> cores;
    for (hwloc_obj_t core = hwloc_get_obj_by_depth(raw, depth, 0); core != nullptr;
         core = core->next_cousin) {
        IdSet& cpus = cores.emplace_back();
        for (int cpu = -1; (cpu = hwloc_bitmap_next(core->cpuset, cpu)) >= 0;)
            cpus.add(cpu);
    }
    return cores;
}

Json to_json(const NodeReport& report) {
    const NodeShare& share = report.topology.share;
    Json json{{"host", report.topology.host},
              {"xml", report.topology.xml},
              {"cores", Json::array()},
              {"launcher", report.launcher},
              {"rank", report.rank},
              {"job_cpus", report.job_cpus},
              {"names_gpus", report.names_gpus}};
    for (const IdSet& core : report.cores)
        json["cores"].push_back(core.text());
    if (share.cpus)
        json["cpus"] = share.cpus->text();
    if (share.memory)
        json["memory"] = *share.memory;
    if (share.gpus)
        json["gpus"] = share.gpus->text();
    return json;
}

NodeReport from_json(const Json& json) {
    const auto set_in = [](const Json& text) { return IdSet::parse(text.get<std::string>()); };
    NodeReport report{.topology = {json.at("host"), json.at("xml")},
                      .launcher = json.at("launcher"),
                      .rank = json.at("rank"),
                      .job_cpus = json.at("job_cpus"),
                      .names_gpus = json.at("names_gpus")};
    for (const Json& core : json.at("cores"))
        report.cores.push_back(set_in(core));
    NodeShare& share = report.topology.share;
    if (json.contains("cpus"))
        share.cpus = set_in(json["cpus"]);
    if (json.contains("memory"))
        share.memory = json["memory"].get<Amount>();
    if (json.contains("gpus"))
        share.gpus = set_in(json["gpus"]);
    return report;
}

} // namespace

std::vector<IdSet> NodeReport::usable_among(const std::vector<IdSet>& sets) const {
    std::vector<IdSet> usable;
    for (const IdSet& core : sets) {
        IdSet cpus;
        for (const std::int64_t cpu : core.ids())
            if (!topology.share.cpus || topology.share.cpus->contains(cpu))
                cpus.add(cpu);
        if (!cpus.empty())
            usable.push_back(std::move(cpus));
    }
    return usable;
}

void NodeReport::keep_cores(const std::vector<IdSet>& among, const IdSet& chosen) {
    IdSet& cpus = topology.share.cpus.emplace();
    for (std::int64_t core = 0; core < std::ssize(among); ++core)
        if (chosen.contains(core))
            cpus.add(among[core]);
}

NodeReport report_this_node() {
    NodeReport report{this_host(), all_cores()};
    report.topology.host = ranks::name_of_this_host();
    report.rank = ranks::rank_from_launcher(process::own_environment()).value_or(0);
    for (const System* system : all_systems())
        system->complete_report(report);
    return report;
}

std::string text_of(const NodeReport& report) {
    return ascii_json_text(to_json(report));
}

NodeReport parse_report(std::string_view text) {
    return from_json(parse_json(text));
}

NodeReport& report_of(NodeReports& reports, std::string_view host) {
    auto found = reports.find(std::string(host));
    if (found == reports.end())
        found =
            std::ranges::find_if(reports, [&](auto& one) { return same_host(one.first, host); });
    if (found == reports.end())
        throw std::runtime_error(fmt::format("{} did not report its hardware", quote(host)));
    return found->second;
}

} // namespace allot::batch
