#include "plugin/serve/shared_scheduler.hpp"

#include "matcher/graph/edit.hpp"

namespace allot::plugin {

SharedScheduler::SharedScheduler(const InstanceOptions& options, const allot_host_t& host,
                                 const std::optional<Snapshot>& saved)
    : cluster_file_(options.cluster), pools_(options.pools), host_(host), dispatcher_(host),
      outbox_(host, saved.has_value()), scheduler_(read_cluster(), options.settings, outbox_, now(),
                                                   saved.value_or(Snapshot{}), saved.has_value()) {}

Time SharedScheduler::now() const {
    if (has_hosts_clock())
        return host_.now(host_.context);
    return std::chrono::duration<Time>(std::chrono::system_clock::now().time_since_epoch()).count();
}

Configuration SharedScheduler::read_cluster() {
    Configuration configuration = read_configuration(cluster_file_);
    for (const Resource& pool : pools_)
        configuration.cluster =
            std::make_shared<const Cluster>(with_pool(*configuration.cluster, pool));
    for (const std::string& warning : configuration.warnings)
        outbox_.log(Severity::warning, warning);
    return configuration;
}

Lock SharedScheduler::enter() {
    Lock lock(mutex_);
    if (is_stopped_)
        throw Refusal(PMIX_ERR_UNREACH, "the plugin has stopped");
    scheduler_.tick(now());
    return lock;
}

Messages SharedScheduler::leave(Lock& lock) {
    for (const auto& observer : observers_)
        observer();
    Messages messages = outbox_.take_messages();
    lock.unlock();
    return messages;
}

} // namespace allot::plugin
