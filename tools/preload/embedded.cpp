#include "tools/host/plugin.hpp"
#include "tools/preload/authority.hpp"

#include <cstdio>

namespace allot::preload {
namespace {

template <int Level>
void log_up_to(void* /*context*/, int level, const char* line) {
    if (level <= Level)
        std::fprintf(stderr, "allot: %s\n", line);
}

class Embedded final : public Authority {
public:
    Embedded(const std::string& cluster, bool verbose)
        : plugin_({{ALLOT_OPTION_CLUSTER, cluster}},
                  {.log = verbose ? log_up_to<ALLOT_LOG_INFO> : log_up_to<ALLOT_LOG_WARNING>}) {}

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
    void stop() override { plugin_.stop(); }

private:
    host::Plugin plugin_;
};

} // namespace

std::unique_ptr<Authority> embedded_authority(const std::string& cluster, bool verbose) {
    return std::make_unique<Embedded>(cluster, verbose);
}

} // namespace allot::preload
