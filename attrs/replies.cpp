#include "attrs/replies.hpp"

#include "include/allot.h"

#include <pmix.h>

namespace allot {
namespace {

/// An event that libpmix has yet to finish with.
struct Raised {
    InfoArray infos;
    std::function<void()> then;
};

bool raise(pmix_status_t event, pmix_data_range_t range, InfoArray infos,
           std::function<void()> then) {
    infos.add(PMIX_EVENT_DO_NOT_CACHE, true);
    auto* raised = new Raised{std::move(infos), std::move(then)};
    const auto finish = [](pmix_status_t /*status*/, void* data) noexcept {
        const std::unique_ptr<Raised> done{static_cast<Raised*>(data)};
        done->then();
    };
    if (PMIx_Notify_event(event, nullptr, range, raised->infos.data(), raised->infos.size(), finish,
                          raised) == PMIX_SUCCESS)
        return true;
    delete raised;
    return false;
}

} // namespace

void reply_here(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status,
                InfoArray infos) noexcept {
    if (infos.empty())
        return cbfunc(status, nullptr, 0, cbdata, nullptr, nullptr);
    auto* lent = new (std::nothrow) InfoArray(std::move(infos));
    if (lent == nullptr)
        return cbfunc(status == PMIX_SUCCESS ? PMIX_ERR_NOMEM : status, nullptr, 0, cbdata, nullptr,
                      nullptr);
    const auto release = [](void* data) { delete static_cast<InfoArray*>(data); };
    cbfunc(status, lent->data(), lent->size(), cbdata, release, lent);
}

void reply(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status, InfoArray infos) {
    on_progress_thread([=, infos = std::move(infos)]() mutable {
        reply_here(cbfunc, cbdata, status, std::move(infos));
    });
}

/// PMIx has no call for this, but the completion of an event that goes nowhere runs there.
bool on_progress_thread(std::function<void()> task) {
    return raise(ALLOT_EVENT_INTERNAL, PMIX_RANGE_PROC_LOCAL, {{PMIX_EVENT_NON_DEFAULT, true}},
                 std::move(task));
}

void notify(pmix_status_t event, const pmix_proc_t& target, InfoArray infos,
            std::function<void()> then) {
    infos.add(PMIX_EVENT_CUSTOM_RANGE, target);
    raise(event, PMIX_RANGE_CUSTOM, std::move(infos), std::move(then));
}

} // namespace allot
