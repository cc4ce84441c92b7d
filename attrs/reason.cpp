#include "attrs/reason.hpp"

#include "attrs/table.hpp"
#include "matcher/text/json.hpp"

#include <algorithm>

namespace allot {

Reason::Reason(std::string text) {
    if (!text.empty())
        parts.push_back({std::move(text)});
}

Reason::Reason(Mention attribute) {
    const attrs::Attribute* row = attrs::find_attribute(attribute.key);
    parts.push_back({std::string{row ? row->name : attribute.key}, std::string{attribute.key}});
}

Reason& Reason::operator+=(const Reason& more) {
    for (const Part& part : more.parts) {
        if (part.key.empty() && !parts.empty() && parts.back().key.empty())
            parts.back().text += part.text;
        else
            parts.push_back(part);
    }
    return *this;
}

std::string Reason::text() const {
    std::string sentence;
    for (const Part& part : parts)
        sentence += part.text;
    return sentence;
}

Reason Reason::filled(fmt::string_view pattern, std::initializer_list<Reason> values) {
    constexpr std::string_view field = "{}";
    std::string_view rest{pattern.data(), pattern.size()};
    Reason reason;
    for (const Reason& value : values) {
        const std::string_view before = rest.substr(0, rest.find(field));
        reason += std::string{before};
        reason += value;
        rest.remove_prefix(std::min(before.size() + field.size(), rest.size()));
    }
    reason += std::string{rest};
    return reason;
}

OrderedJson json_of_parts(const Reason& reason) {
    auto parts = OrderedJson::array();
    for (const auto& [text, key] : reason.parts) {
        parts.push_back({{"text", text}});
        if (!key.empty())
            parts.back()["attribute"] = key;
    }
    return parts;
}

Reason reason_from_parts(const OrderedJson& parts) {
    Reason reason;
    for (const auto& part : parts)
        reason.parts.push_back({part.value("text", ""), part.value("attribute", "")});
    return reason;
}

} // namespace allot
