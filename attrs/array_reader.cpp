#include "attrs/array_reader.hpp"

#include "attrs/ignored.hpp"
#include "include/allot.h"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::attrs {
namespace {

/// The answer and the log name each of them.
constexpr std::size_t max_ignored_keys = 1'000;

/// Of any place but the request itself, where every attribute may stand.
Mention array_of(Place place) {
    if (place == Place::fabric)
        return {PMIX_ALLOC_FABRIC};
    return {place == Place::nodes ? ALLOT_NODES : ALLOT_SLOT};
}

} // namespace

void ArrayReader::read(Infos infos) {
    for (const pmix_info_t& info : infos)
        read_entry(info);
    read_nested(ALLOT_SLOT, Place::slot, shapes, level.shapes);
    read_nested(ALLOT_NODES, Place::nodes, groups, level.groups);
}

void ArrayReader::read_entry(const pmix_info_t& info) {
    const std::string_view key = key_of(info);
    current = find_attribute(key);
    const bool is_known = current != nullptr;
    if (!(is_known && current->directives.contains(directive)) && is_harmless(key, directive))
        return pass_over(info);
    if (!is_known) {
        pass_over(info);
        top.unknown.emplace(key);
        return;
    }
    try {
        check_use(*current);
        current->read(*this, info);
    } catch (const InputError& error) {
        throw BadRequest("{}: {}", Mention{current->key}, reason_in(error));
    }
}

void ArrayReader::pass_over(const pmix_info_t& info) const {
    const std::string_view key = key_of(info);
    if (is_required(info)) {
        throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                      fmt::format("{} is required but not supported{}", quote(key),
                                  suggestion(key, supported_attributes())));
    }
    top.ignored.emplace(key);
    if (top.ignored.size() > max_ignored_keys)
        throw InputError(fmt::format("more than {} of the keys are unknown", max_ignored_keys));
}

// No array may hold its own kind, which also bounds the nesting.
void ArrayReader::check_use(const Attribute& attribute) const {
    if (!attribute.directives.contains(directive)) {
        throw InputError(fmt::format("does not apply to the directive '{}'", name_of(directive)));
    }
    if (!attribute.places.contains(place))
        throw BadRequest("does not belong inside {}", array_of(place));
}

void ArrayReader::read_nested(std::string_view key, Place inner, const std::vector<Infos>& arrays,
                              std::vector<Level>& levels) {
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        Level& inside = levels.emplace_back(Level{static_cast<const Traits&>(level)});
        in_array(key, index, [&] {
            ArrayReader{directive, inner, reading, top, inside}.read(arrays[index]);
        });
    }
}

Attributes read_attributes(Directive directive, Infos infos, Reading& reading) {
    Attributes attributes;
    ArrayReader{directive, Place::request, reading, attributes.top, attributes.level}.read(infos);
    return attributes;
}

} // namespace allot::attrs
