#pragma once

#include "attrs/directive.hpp"
#include "attrs/value_types.hpp"

#include <span>
#include <string_view>
#include <vector>

// Each attribute is one row, from which follow the server's parser, the command's option, Python's
// keyword and the manual's tables. `make tables` writes the last two.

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

/// The tables of docs/reference.md.
enum class Topic : std::uint8_t { nodes, slots, storage, shapes, time, identity, steps };

/// Options that commands and Python's calls take together.
enum class OptionSet : std::uint8_t {
    resource,
    order,      ///< when it is served
    yield,      ///< for a new allocation or a task
    wait,       ///< for whatever can wait
    allocation, ///< not for a task
    none,       ///< whoever takes it declares it
};

/// How a client turns an option's value into attributes.
enum class Form : std::uint8_t {
    plain,      ///< as it is, for the server to read
    time_limit, ///< the command reads a bare number as minutes
    date,       ///< the command reads it, in the user's time zone
    shapes,     ///< a nested array for each
    amounts,    ///< an attribute for each TYPE=N
    jobspec,    ///< the text of a file
    key_file,   ///< the key in a file, if the request needs one
};

/// An attribute as the command and the Python package offer it. What they lack is empty.
struct ClientOption {
    std::string_view flags;   ///< "-N,--nodes"
    std::string_view value;   ///< what --help calls its value
    std::string_view keyword; ///< Python's
    OptionSet set = OptionSet::resource;
    Form form = Form::plain;
    std::string_view help;       ///< for both, so it names no other option
    std::string_view part_help;  ///< if it can name the part of a release
    std::string_view part_flags; ///< if a release has other flags for it
};

class ArrayReader;

struct Attribute {
    Topic topic;
    std::string_view name; ///< as a C programmer knows it: the Standard's macro, or else the key
    std::string_view key;
    const ValueType& type;
    SetOf<Directive> directives;
    SetOf<Place> places;
    void (*read)(ArrayReader& reader, const pmix_info_t& info);
    std::string_view meaning; ///< for docs/reference.md
    ClientOption option;
};

/// Every supported attribute.
std::span<const Attribute> attribute_table();
std::vector<std::string_view> supported_attributes();
/// Null if the key is not supported.
const Attribute* find_attribute(std::string_view key);

} // namespace allot::attrs
