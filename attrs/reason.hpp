#pragma once

#include "matcher/text/json.hpp"

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace allot {

/// An attribute, where a reason speaks of it. With no key it stands for none.
struct Mention {
    std::string_view key;

    bool empty() const { return key.empty(); }
    bool operator==(const Mention&) const = default;
};

/// A sentence that keeps the attributes that it speaks of apart from its other text, so that each
/// client can call them by its own names.
struct Reason {
    struct Part {
        std::string text; ///< for an attribute, its name in C
        std::string key;  ///< of that attribute, or empty

        bool operator==(const Part&) const = default;
    };

    /// A format whose only fields are "{}".
    template <class... Args>
    using Pattern = fmt::format_string<std::conditional_t<true, std::string_view, Args>...>;

    Reason() = default;
    Reason(std::string text);
    Reason(const char* text) : Reason(std::string{text}) {}
    Reason(Mention attribute);

    /// As fmt::format, but an argument may be a Mention or another Reason.
    template <class... Args>
    static Reason format(Pattern<Args...> pattern, const Args&... args) {
        return filled(pattern, {of(args)...});
    }

    Reason& operator+=(const Reason& more);
    bool operator==(const Reason&) const = default;

    /// The plain sentence.
    std::string text() const;

    std::vector<Part> parts;

private:
    template <class Value>
    static Reason of(const Value& value) {
        if constexpr (std::is_convertible_v<const Value&, Reason>)
            return value;
        else
            return fmt::to_string(value);
    }
    static Reason filled(fmt::string_view pattern, std::initializer_list<Reason> values);
};

/// To and from the "refusal" in the answers of allot.list and allot.explain.
OrderedJson json_of_parts(const Reason& reason);
Reason reason_from_parts(const OrderedJson& parts);

} // namespace allot
