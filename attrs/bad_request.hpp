#pragma once

#include "attrs/reason.hpp"
#include "matcher/text/error.hpp"

namespace allot::attrs {

/// An InputError that speaks of attributes.
class BadRequest : public InputError {
public:
    /// As Reason::format.
    template <class... Args>
    explicit BadRequest(Reason::Pattern<Args...> pattern, const Args&... args)
        : BadRequest(Reason::format<Args...>(pattern, args...), std::in_place) {}

    const Reason& reason() const { return reason_; }

private:
    BadRequest(Reason reason, std::in_place_t)
        : InputError(reason.text()), reason_(std::move(reason)) {}

    Reason reason_;
};

inline Reason reason_in(const InputError& error) {
    const auto* bad = dynamic_cast<const BadRequest*>(&error);
    return bad ? bad->reason() : Reason{error.what()};
}

} // namespace allot::attrs
