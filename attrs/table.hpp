#pragma once

#include "attrs/level.hpp"
#include "attrs/request.hpp"

#include <span>
#include <string_view>

namespace allot::attrs {

/// The info arrays that an attribute can be in.
enum class Place : std::uint8_t { request, nodes, slot, fabric };

/// A set of a small enumeration's values.
template <class Enum>
class SetOf {
public:
    constexpr SetOf(std::initializer_list<Enum> members) {
        for (const Enum member : members)
            bits_ |= 1U << static_cast<unsigned>(member);
    }
    constexpr bool contains(Enum member) const {
        return (bits_ & 1U << static_cast<unsigned>(member)) != 0;
    }

private:
    unsigned bits_ = 0;
};

/// The sets of directives that attributes apply to.
namespace directives {
using enum Directive;
inline constexpr SetOf every{create, extend,  release,    reacquire, cancel,
                             drain,  undrain, start_step, end_step,  set_properties};
inline constexpr SetOf existing{extend, release, reacquire, cancel, start_step, end_step};
inline constexpr SetOf waiting{create, extend, reacquire};
inline constexpr SetOf asking{create, extend};
inline constexpr SetOf counting{create, extend, release, reacquire};
inline constexpr SetOf counting_slots{create, extend, release, reacquire, start_step};
inline constexpr SetOf naming{create, extend, release, reacquire, drain, undrain, set_properties};

} // namespace directives

class ArrayReader;

struct Attribute {
    std::string_view name; ///< as users know it: the Standard's macro, or else the key
    std::string_view key;
    std::string_view type; ///< as the reference calls it
    SetOf<Directive> directives;
    SetOf<Place> places;
    void (*read)(ArrayReader& reader, const pmix_info_t& info);
};

/// Every supported attribute.
std::span<const Attribute> attribute_table();

struct Attributes {
    TopLevel top;
    Level level;
};

/// Throws InputError, or a Refusal for an attribute that is required but unsupported.
Attributes read_attributes(Directive directive, Infos infos, Reading& reading);

} // namespace allot::attrs
