#include "tools/host/plugin.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/preload/authority.hpp"

#include <cstdio>

namespace allot::preload {
namespace {

template <int Level>
void log_up_to(void* /*context*/, int level, const char* line) {
    if (level <= Level)
        std::fprintf(stderr, "allot: %s\n", line);
}

void pass_on(void* events, pmix_status_t event, const pmix_proc_t* target, const pmix_info_t* info,
             std::size_t size) noexcept {
    (*static_cast<EventSink*>(events))(event, *target, pmix::copy_of(infos_of(info, size)));
}

class Embedded final : public Authority {
public:
    Embedded(const std::string& cluster, bool verbose, EventSink events)
        : events_(std::move(events)),
          plugin_({{ALLOT_OPTION_CLUSTER, cluster}},
                  {.context = &events_,
                   .log = verbose ? log_up_to<ALLOT_LOG_INFO> : log_up_to<ALLOT_LOG_WARNING>,
                   .notify = pass_on}) {}

    pmix_status_t allocate(const pmix_proc_t& client, pmix_alloc_directive_t directive,
                           Infos request, pmix_info_cbfunc_t cbfunc, void* cbdata) override {
        return plugin_.allocate(client, directive, request, cbfunc, cbdata);
    }

    pmix_status_t query(pmix_proc_t* client, pmix_query_t& query, pmix_info_cbfunc_t cbfunc,
                        void* cbdata) override {
        return plugin_.query(client, {&query, 1}, cbfunc, cbdata);
    }

    void started(const pmix_proc_t& job, const std::string& cpus) override {
        if (!cpus.empty())
            plugin_.reserve(job.nspace, nullptr, cpus.c_str());
    }

    void gone(const pmix_proc_t& proc) override { plugin_.gone(proc); }
    std::string listed_name(std::string_view nspace) const override { return std::string{nspace}; }
    void stop() override { plugin_.stop(); }

private:
    EventSink events_;
    host::Plugin plugin_;
};

} // namespace

std::unique_ptr<Authority> embedded_authority(const std::string& cluster, bool verbose,
                                              EventSink events) {
    return std::make_unique<Embedded>(cluster, verbose, std::move(events));
}

} // namespace allot::preload
