#include "attrs/ignored.hpp"

#include "attrs/keys.hpp"
#include "attrs/table.hpp"
#include "include/allot.h"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::attrs {
namespace {

using namespace directives;

/// A key that allot does not act on, and the directives under which that can do no harm.
struct Harmless {
    std::string_view key;
    SetOf<Directive> directives;
};

// clang-format off
constexpr auto harmless = std::to_array<Harmless>({
    // What libraries and launchers add, and what an answer has when it is handed back.
    {PMIX_USERID, every}, {PMIX_GRPID, every}, {"pmix.requestor", every}, {ALLOT_IGNORED, every},
    {PMIX_SESSION_ID, {Directive::create}},
    // Terms that mean nothing once an allocation exists, or when it shrinks.
    {key_preemptible, existing}, {key_share, existing}, {key_inheritance, existing},
    {key_not_waiting, existing}, {"pmix.alloc.sep", existing}, {"pmix.alloc.waitall", existing},
    {"pmix.alloc.noshell", existing},
    // The business of whoever starts the processes.
    {"pmix.ssn.sig", every}, {"pmix.gpu.support", every},
    // Details of fabrics and file systems that no cluster's description has.
    {PMIX_ALLOC_FABRIC_ID, asking}, {PMIX_ALLOC_FABRIC_ENDPTS, asking},
    {PMIX_ALLOC_FABRIC_ENDPTS_NODE, asking}, {PMIX_ALLOC_FABRIC_PLANE, asking},
    {PMIX_ALLOC_FABRIC_QOS, asking}, {PMIX_ALLOC_FABRIC_SEC_KEY, asking},
    {PMIX_STORAGE_PERSISTENCE, asking}, {PMIX_STORAGE_ACCESS_TYPE, asking},
    {PMIX_STORAGE_TYPE, asking}, {PMIX_STORAGE_PATH, asking},
});
// clang-format on

/// Whether the request might do more than its caller meant if this unknown key were passed over,
/// because the key may have named a part, or another allocation.
bool may_narrow(std::string_view key, const AllocRequest& request) {
    const bool is_for_allot = key.starts_with("pmix.") || key.starts_with("allot.");
    switch (request.directive) {
    case Directive::release:
        return is_for_allot || request.part.is_everything();
    case Directive::end_step:
        return is_for_allot || request.ranks.empty();
    case Directive::extend:
    case Directive::reacquire:
    case Directive::start_step:
        return is_for_allot && request.allocation_id.empty();
    case Directive::cancel:
        return is_for_allot && request.allocation_id.empty() && request.request_id.empty();
    default:
        return false;
    }
}

} // namespace

bool is_harmless(std::string_view key, Directive directive) {
    const auto* found = std::ranges::find(harmless, key, &Harmless::key);
    return found != harmless.end() && found->directives.contains(directive);
}

void check_unknown_keys(const AllocRequest& request, const TopLevel& top) {
    for (const std::string& key : top.unknown) {
        if (may_narrow(key, request)) {
            throw Refusal(
                PMIX_ERR_NOT_SUPPORTED,
                fmt::format("{} is not supported, and without it the directive '{}' might do "
                            "more than was meant{}",
                            quote(key), name_of(request.directive),
                            suggestion(key, supported_attributes())));
        }
    }
}

} // namespace allot::attrs
