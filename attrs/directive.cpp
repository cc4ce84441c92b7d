#include "attrs/directive.hpp"

#include "attrs/refusal.hpp"
#include "include/allot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

#define NUMBERED(macro) #macro, macro

// clang-format off
constexpr auto directive_rows = std::to_array<DirectiveRow>({
    {Directive::create, "new", NUMBERED(PMIX_ALLOC_NEW), "N",
     "Makes an allocation."},
    {Directive::extend, "extend", NUMBERED(PMIX_ALLOC_EXTEND), "E",
     "Adds resources of any shape, time, or both. A count of nodes means nodes that the "
     "allocation does not have yet; to get more of a node that it has, name the node. New nodes "
     "join the end of its list."},
    {Directive::release, "release", NUMBERED(PMIX_ALLOC_RELEASE), "R",
     "Gives back everything, or [a part](#naming-a-part). With `PMIX_ALLOC_LEND` it only lends "
     "it."},
    {Directive::reacquire, "reacquire", NUMBERED(PMIX_ALLOC_REAQUIRE), "A",
     "Gets the very same resources back: all that is lent, or a part."},
    {Directive::cancel, "cancel", NUMBERED(ALLOT_CANCEL), "C",
     "Ends the wait of the request that `PMIX_ALLOC_REQ_ID` or `PMIX_ALLOC_ID` names. Later "
     "releases of PMIx call it `PMIX_ALLOC_REQ_CANCEL`."},
    {Directive::drain, "drain", NUMBERED(ALLOT_DRAIN), "D",
     "Stops granting the named nodes. Needs `allot.key`."},
    {Directive::undrain, "undrain", NUMBERED(ALLOT_UNDRAIN), "U",
     "Grants them again. Needs `allot.key`."},
    {Directive::start_step, "start step", NUMBERED(ALLOT_START_STEP), "S",
     "Marks idle slots as running a [job step](#job-steps)."},
    {Directive::end_step, "end step", NUMBERED(ALLOT_END_STEP), "F",
     "Says that a job step, or some of its ranks, has finished."},
    {Directive::set_properties, "set properties", NUMBERED(ALLOT_SET_PROPERTIES), "P",
     "Sets or removes [properties](daemon.md#changing-properties) of the named nodes. Needs "
     "`allot.key`."},
    {Directive::change_block, "change block", NUMBERED(ALLOT_CHANGE_BLOCK), "",
     "Defines, changes or deletes a [resource block](#resource-blocks)."},
    {Directive::resume, "resume", NUMBERED(ALLOT_RESUME), "",
     "Says that the caller is [back after a restart](state.md#going-on-after-a-restart)."},
});
// clang-format on

#undef NUMBERED

} // namespace

std::string_view name_of(Directive directive) {
    return std::ranges::find(directive_rows, directive, &DirectiveRow::directive)->name;
}

Directive directive_of(pmix_alloc_directive_t number) {
    const auto* row = std::ranges::find(directive_rows, number, &DirectiveRow::number);
    if (row == directive_rows.end())
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, fmt::format("directive {} is not supported", number));
    return row->directive;
}

std::span<const DirectiveRow> directive_table() {
    return directive_rows;
}

} // namespace allot
