#pragma once

#include <pmix_common.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace allot {

enum class Directive : std::uint8_t {
    create,
    extend,
    release,
    reacquire,
    cancel,
    drain,
    undrain,
    start_step,
    end_step,
    set_properties,
    change_block,
    resume
};

/// "new", "extend" and so on.
std::string_view name_of(Directive directive);

/// Throws Refusal if there is none with that number.
Directive directive_of(pmix_alloc_directive_t number);

struct DirectiveRow {
    Directive directive;
    std::string_view name;
    std::string_view macro;
    pmix_alloc_directive_t number;
    // These two are for docs/reference.md.
    std::string_view letter;
    std::string_view meaning;
};

std::span<const DirectiveRow> directive_table();

} // namespace allot
