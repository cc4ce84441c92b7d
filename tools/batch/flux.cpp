#include "tools/batch/flux.hpp"

#include "matcher/read/read.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/report.hpp"
#include "tools/batch/subprocess.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <cmath>

namespace allot::batch {
namespace {

Description read_r(const Words& command) {
    return parse_description(process::output_of({.command = command}), "Flux's R");
}

Description instance_r() {
    return read_r({"flux", "kvs", "get", "resource.R"});
}

double end_of(const Description& r) {
    return std::isfinite(r.expiration) ? r.expiration : 0;
}

IdSet ids_of(const Cluster& cluster, LocationId host, TypeId type) {
    IdSet ids;
    for (const Part& part : cluster.layout_of(host).parts)
        if (part.type == type)
            ids.add(part.id);
    return ids;
}

} // namespace

Job discover_flux_job(const std::string& /*uri*/, const StartWorkers& start) {
    if (const std::string id = host::variable("FLUX_JOB_ID"); !id.empty())
        return {System::flux, {this_host()}, end_of(read_r({"flux", "job", "info", id, "R"}))};

    const Description r = instance_r();
    Words names;
    for (const LocationId host : r.cluster.hosts())
        names.push_back(r.cluster.location(host).name);
    NodeReports reports = start(launch_by_flux(names));
    Job job{System::flux, {}, end_of(r)};
    for (const LocationId host : r.cluster.hosts()) {
        NodeReport& report = report_of(reports, r.cluster.location(host).name);
        // An instance numbers the cores that its brokers are bound to from 0, and keeps the GPUs'
        // numbers.
        report.keep_cores(report.usable_cores(), ids_of(r.cluster, host, r.cluster.known().core));
        report.topology.share.gpus = ids_of(r.cluster, host, r.cluster.known().gpu);
        job.nodes.push_back(report.topology);
    }
    return job;
}

std::string flux_brokers_on(const Words& hosts) {
    const Cluster cluster = instance_r().cluster;
    IdSet brokers;
    for (const std::string& host : hosts) {
        const std::optional<LocationId> found = cluster.resolve_host(host);
        if (!found)
            throw std::runtime_error(fmt::format("{} is not in this Flux instance", quote(host)));
        brokers.add(cluster.location(*found).rank);
    }
    return brokers.text();
}

} // namespace allot::batch
