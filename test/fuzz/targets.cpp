#include "test/fuzz/targets.hpp"

#include "attrs/lists.hpp"
#include "attrs/refusal.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostfile.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "plugin/config/configuration.hpp"

#include <array>
#include <cmath>

namespace allot::fuzz {
namespace {

void read_host_list(std::string_view input) {
    const std::vector<std::string> names = expand_hostlist(input);
    const std::vector<std::string_view> views(names.begin(), names.end());
    require([&] { return expand_hostlist(fold_hostlist(views)) == names; });
}

void read_hostfile_text(std::string_view input) {
    for (const HostfileEntry& host : parse_hostfile(input, "hosts"))
        require([&] { return !host.name.empty() && host.slots.value_or(1) >= 1; });
}

/// The first byte says whether it is a list of counts or of the very CPUs.
void read_cpu_list(std::string_view input) {
    const bool has_counts = input.starts_with('#');
    const InfoArray array{{"list", input.substr(has_counts ? 1 : 0)}};
    const RequestContext context;
    attrs::Reading reading{context};
    if (has_counts)
        for (const std::int64_t count : attrs::read_cpu_counts(*array.data(), reading))
            require([&] { return count >= 1; });
    else
        for (const IdSet& cpus : attrs::read_cpu_lists(*array.data(), reading))
            require([&] { return IdSet::parse(cpus.text()) == cpus; });
}

void read_time(std::string_view input) {
    const double seconds = parse_duration(input);
    require([&] { return parse_duration(format_duration(seconds)) == std::round(seconds); });
}

void read_constraint_text(std::string_view input) {
    const Constraint constraint = parse_constraint(input);
    require([&] { return parse_constraint(to_text(constraint)) == constraint; });
}

void read_jobspec_text(std::string_view input) {
    const Jobspec jobspec = parse_jobspec(input, "job");
    require([&] { return parse_jobspec(to_json(jobspec), "written") == jobspec; });
}

/// XML is hwloc's to parse, and an `xml` key, which escapes can spell too, would open any file.
void read_cluster_text(std::string_view input) {
    if (input.find("xml") != std::string_view::npos ||
        lower_case(input).find("include") != std::string::npos ||
        input.find_first_of("<\\") != std::string_view::npos)
        throw InputError("left out");
    plugin::parse_configuration(input, "cluster");
}

constexpr std::array jobspec_seeds{
    R"({"version": 1, "resources": [{"type": "node", "count": {"min": 2, "max": 16,
"operator": "*", "operand": 2}, "exclusive": true, "with": [{"type": "slot", "count": "1+",
"label": "a", "with": [{"type": "memory", "count": 1.5, "unit": "GB"}]}]}], "tasks": [],
"attributes": {"system": {"duration": 60.5, "queue": "q", "gpus_linked": true, "max_hops": 3,
"constraints": {"or": [
{"not": [{"hostlist": ["n[1-2]"]}]}, {"properties": ["a", "^b"]}, {"ranks": ["0-3"]}]}}}})",
    R"(resources:
  - &gpu {type: gpu, count: "1,2,4", id: 0-3, constraints: vendor=amd or not slow}
  - type: xor_slot # one of several
    count: 2-8:2
    with: [*gpu, {<<: [*gpu], type: ssd, count: 2 TB}]
)"};

constexpr std::array cluster_seeds{
    R"(NodeName=DEFAULT Sockets=2
NodeName=n[1-2] CPUs=4 Gres=gpu:a:2 Features=x CoreSpecCount=1
NodeSet=s Feature=x
PartitionName=p Nodes=s MaxTime=1-2)",
    R"(version: 1
name: c0
hardware:
  big: {sockets: 2, numa: 2, cores: 4, threads: 2, memory: 1.5 GB, gpus: {count: 2, vendor: amd}}
racks:
  names: r[0-1]
  rabbits: {ssd: {count: 2, size: 2 TB, medium: nvme}}
  nodes: [{hosts: "n[0-3]", hardware: big, properties: [a, b=1]}]
down: n1
queues: {q: {requires: a, max_nodes: 4, max_time: 1h, default: true}}
)",
    R"(version: 1
groups:
  type: pod
  count: 2
  pools: {type: power, size: 300, unit: W}
  nodes:
    hosts: m[1-2]
    synthetic: pack:2 core:2 pu:1
    nics: {fabric: infiniband, bandwidth: 200 Gb/s}
    devices: {type: fpga, count: 2}
    parts: {names: core0, down: true}
)",
    R"(version: 1
nodes: {hosts: "n[0-3]", cores: 1, gpus: 4, gpu_links: [{between: 0-2, switch: true},
        {between: "0,3", bandwidth: 50 GB/s}]}
links: [{switch: "s[0-1]", to: "n[0-3]", bandwidth: 200 Gb/s}, {switch: top, to: "s[0-1]"}]
pools: {type: power, count: 2, size: 9, unit: W, feeds: "n[0-3]"}
)",
    R"({"graph": {"nodes": [{"id": "0", "metadata": {"type": "cluster"}},
{"id": "1", "metadata": {"type": "node", "name": "n0"}},
{"id": "2", "metadata": {"type": "switch", "id": 0, "paths": {"network": "/switch0"}}},
{"id": "3", "metadata": {"type": "power", "id": 0, "size": 4, "paths": {"power": "/power0"}}}],
"edges": [{"source": "0", "target": "1"},
{"source": "2", "target": "1", "metadata": {"subsystem": "network"}},
{"source": "3", "target": "1", "metadata": {"subsystem": "power"}}]}})",
    R"({"version": 1, "execution": {"R_lite": [{"rank": "0-1", "children": {"core": "0-3",
"gpu": "0"}}], "nodelist": ["n[0-1]"], "properties": {"a": "1"}}})",
    R"({"graph": {"nodes": [
{"id": "0", "metadata": {"type": "cluster", "id": 0, "paths": {"containment": "/cluster0"}}},
{"id": "1", "metadata": {"type": "node", "name": "n0", "rank": 0, "properties": {"a": ""}}},
{"id": "2", "metadata": {"type": "core", "basename": "core", "id": 0}},
{"id": "3", "metadata": {"type": "memory", "id": 0, "size": 4, "unit": "GB", "status": 0}}],
"edges": [{"source": "0", "target": "1"}, {"source": "1", "target": "2"},
{"source": "1", "target": "3", "metadata": {"subsystem": "containment"}}]}})"};

} // namespace

bool Target::accepts(std::string_view input) const {
    try {
        read(input);
        return true;
    } catch (const InputError&) {
        return false;
    } catch (const Refusal&) {
        return false;
    }
}

std::span<const Target> targets() {
    static const std::vector<Target> table{
        {"hostlist", read_host_list, {"a,n[01-04,7]", "r[1-2]n[8-10]-ib b9 b10"}},
        {"hostfile", read_hostfile_text, {"a slots=4 # c\r\nn[1-2]:2\nme@a max_slots=8\n"}},
        {"cpulist", read_cpu_list, {"0-3;8,10", "raw:[1,2]", "#4(x2),2", "#pmix[4,2]"}},
        {"time", read_time, {"90", "1:2:3:4:5", "1d2h 1.5m3s4ms", "inf"}},
        {"constraint", read_constraint_text, {"a=1 and not (host:n[1-2]|-rank:0-3) || 'b c',^d"}},
        {"jobspec", read_jobspec_text, {jobspec_seeds.begin(), jobspec_seeds.end()}},
        {"cluster", read_cluster_text, {cluster_seeds.begin(), cluster_seeds.end()}},
        {"infos", read_info_array, info_array_seeds()},
        {"message", read_message, message_seeds()},
        {"taskfile", read_task_file, task_file_seeds()},
        {"journal", read_journal, journal_seeds()},
    };
    return table;
}

} // namespace allot::fuzz
