#include "tools/parent/node_sources.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/pmix/parent.hpp"
#include "tools/net/sockets.hpp"
#include "tools/process/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace allot::parent {
namespace {

constexpr std::int64_t most_nodes = 1'000'000;
constexpr std::size_t descriptors_for_libpmix = 32;

std::size_t max_nodes_in(const Options& options) {
    if (options.is_given() && !options.grow && options.server.empty())
        throw InputError("--linger and --parent-option need --grow or --parent");
    if (options.grow && (*options.grow < 1 || *options.grow > most_nodes))
        throw InputError(fmt::format("--grow must be from 1 to {}", most_nodes));
    if (options.grow && options.server.empty() && batch::system_of_job() == nullptr)
        throw InputError("--grow needs a Slurm job to run in, or --parent");
    return options.grow.value_or(most_nodes);
}

double linger_in(const Options& options) {
    const std::string text = options.linger.value_or("60");
    try {
        // To parse_duration, both "0" and "unlimited" are 0.
        const double seconds = parse_duration(text);
        const bool is_endless = seconds == 0 && std::ranges::none_of(text, is_digit);
        return is_endless ? std::numeric_limits<double>::infinity() : seconds;
    } catch (const InputError& error) {
        throw InputError(fmt::format("--linger: {}", error.what()));
    }
}

/// libpmix takes only numbers. But a host may know its own name as a loopback address, and then the
/// others must look it up for themselves.
std::string numeric(const std::string& name) {
    try {
        const std::string address = net::resolve(name);
        return address.starts_with("127.") ? name : address;
    } catch (const std::runtime_error&) {
        return name;
    }
}

} // namespace

std::vector<cli::Option> options_for(Options& options) {
    return {{"--grow", "NODES", "Get up to this many more nodes from Slurm, or from --parent",
             &options.grow},
            {"--linger", "SECONDS",
             "Give back such a node once it is idle this long (default: at most 60)",
             &options.linger},
            {"--parent", "URI|FILE", "Get nodes from this PMIx scheduler, such as another allotd",
             &options.server},
            {"--parent-option", "OPTION",
             "An option for salloc, or with --parent an attribute KEY=VALUE; repeatable",
             &options.for_parent}};
}

NodeSources::NodeSources(const Options& options, host::PluginOptions& plugin, Log log)
    : log_(std::move(log)), allowance_{max_nodes_in(options), linger_in(options),
                                       options.adapts_linger && !options.linger} {
    while (reserved_.size() < descriptors_for_libpmix)
        reserved_.push_back(process::open_file("/dev/null", O_RDONLY));
    std::string& cluster = plugin[ALLOT_OPTION_CLUSTER];
    // A PMIx parent may have this very machine to give, so nothing is taken for granted.
    starts_empty_ = cluster.empty() && !options.server.empty();
    if (cluster.empty() && !starts_empty_ && batch::enclosing_system() != nullptr)
        job_ = batch::discover_job(hub(), {losses_});
    if (!options.server.empty()) {
        parent_ = std::make_unique<batch::pmix::PmixParent>(options.server, options.for_parent);
    } else if (options.grow) {
        parent_ =
            batch::system_of_job()->parent(hub(), options.for_parent, job_ ? &*job_ : nullptr);
        grows_by_jobs_ = true;
    }
    if (job_) {
        folder_.emplace(std::filesystem::temp_directory_path() / "allot-job-");
        cluster = folder_->path() + "/cluster.json";
        process::replace_file(cluster, job_->cluster_file(), 0600);
    }
}

dispatch::Hub& NodeSources::hub() {
    if (!hub_)
        hub_ = std::make_unique<dispatch::Hub>(std::bind_front(log_, ALLOT_LOG_WARNING));
    return *hub_;
}

std::unique_ptr<Link> NodeSources::attach(host::Plugin& plugin) {
    reserved_.clear();
    auto link = std::make_unique<Link>();
    if (starts_empty_)
        plugin.table().leave(plugin.instance(), own_host_name().c_str(), "");
    if (parent_)
        link->borrower.emplace(plugin, *parent_, allowance_, log_);
    if (job_ || grows_by_jobs_)
        link->watch.emplace(plugin,
                            JobWatch::Subject{*batch::system_of_job(), job_ ? &*job_ : nullptr,
                                              grows_by_jobs_ ? parent_.get() : nullptr, hub(),
                                              losses_},
                            watch_interval_);
    return link;
}

std::string NodeSources::address() const {
    return numeric(job_ && !job_->address.empty() ? job_->address : own_host_name());
}

bool NodeSources::spans_hosts() const {
    if (grows_by_jobs_ || !job_)
        return batch::enclosing_system() != nullptr;
    return job_->nodes.size() > 1 || !same_host(job_->nodes.front().host, own_host_name());
}

} // namespace allot::parent
