#include "tools/preload/replies.hpp"

#include "plugin/allot.h"

#include <pmix.h>

#include <functional>

namespace allot::preload {
namespace {

/// An event that libpmix has yet to finish with.
struct Raised {
    InfoArray infos;
    std::function<void()> then;
};

void raise(pmix_status_t event, pmix_data_range_t range, InfoArray infos,
           std::function<void()> then) {
    infos.add(PMIX_EVENT_DO_NOT_CACHE, true);
    auto* raised = new Raised{std::move(infos), std::move(then)};
    const auto finish = [](pmix_status_t, void* data) {
        const std::unique_ptr<Raised> done{static_cast<Raised*>(data)};
        done->then();
    };
    if (PMIx_Notify_event(event, nullptr, range, raised->infos.data(), raised->infos.size(), finish,
                          raised) != PMIX_SUCCESS)
        delete raised;
}

} // namespace

void reply(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status, InfoArray infos) {
    raise(ALLOT_EVENT_INTERNAL, PMIX_RANGE_PROC_LOCAL, {{PMIX_EVENT_NON_DEFAULT, true}},
          [cbfunc, cbdata, status, infos = std::move(infos)] {
              auto* lent = new InfoArray{infos};
              const auto release = [](void* data) { delete static_cast<InfoArray*>(data); };
              cbfunc(status, lent->data(), lent->size(), cbdata, release, lent);
          });
}

void notify(pmix_status_t event, const pmix_proc_t& target, InfoArray infos) {
    infos.add(PMIX_EVENT_CUSTOM_RANGE, target);
    raise(event, PMIX_RANGE_CUSTOM, std::move(infos), [] {});
}

} // namespace allot::preload
