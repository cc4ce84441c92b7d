#pragma once

#include "attrs/level.hpp"
#include "attrs/table.hpp"

namespace allot::attrs {

struct Attributes {
    TopLevel top;
    Level level;
};

/// Throws InputError, or a Refusal for an attribute that is required but unsupported.
Attributes read_attributes(Directive directive, Infos infos, Reading& reading);

/// Reads one info array into its level.
class ArrayReader {
public:
    Directive directive;
    Place place;
    Reading& reading;
    TopLevel& top;
    Level& level;

    const Attribute* current = nullptr;
    /// Put aside until the level's traits, which they inherit, are all known.
    std::vector<Infos> shapes;
    std::vector<Infos> groups;

    void read(Infos infos);

    /// An attribute may be repeated, but not with another value.
    template <class T>
    void give(Given<T>& field, T value) const {
        if (field && *field != value) {
            throw BadRequest("contradicts {}{}", field.name.key == current->key ? "another " : "",
                             field.name);
        }
        field.emplace(std::move(value));
        field.name = {current->key};
    }

    /// For attributes whose repeats add up.
    template <class T>
    T& accumulate(Given<T>& field) const {
        field.name = {current->key};
        return field ? *field : field.emplace();
    }

    void pass_over(const pmix_info_t& info) const;

private:
    void read_entry(const pmix_info_t& info);
    void check_use(const Attribute& attribute) const;
    void read_nested(std::string_view key, Place inner, const std::vector<Infos>& arrays,
                     std::vector<Level>& levels);
};

} // namespace allot::attrs
