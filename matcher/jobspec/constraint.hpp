#pragma once

#include "matcher/text/idset.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace allot {

class Value;

/// A test of one vertex (Flux RFC 31). The default one always holds.
struct Constraint {
    enum class Op {
        all,        ///< every operand holds
        any,        ///< some operand holds; never has an empty list
        not_all,    ///< some operand fails, so an empty list never holds
        properties, ///< the vertex has all of `values`, each "name" or "name=value"
        hostlist,   ///< the vertex is, or lies in, one of the hosts in `values`
        ranks,      ///< the vertex is, or lies in, a host with one of `ranks`
        compare,    ///< `values` is a property's name, one of < <= > >= ~=, and an operand
    };

    Op op = Op::all;
    std::vector<Constraint> operands;
    std::vector<std::string> values; ///< expanded; "^name" has become not_all
    IdSet ranks;

    bool always_holds() const { return op == Op::all && operands.empty(); }
    bool operator==(const Constraint&) const = default;
};

/// Reads the text form of Flux RFC 35: "gpus=4 and not host:n3". Throws InputError.
Constraint parse_constraint(std::string_view text);

/// Throws InputError unless it is "name" or "name=value", which a constraint can test as it stands.
void check_plain_property(const std::string& property);

/// Reads an RFC 31 object, or RFC 35 text, in a document. Throws InputError, which names the place.
Constraint read_constraint(const Value& value);

/// The text form, which parse_constraint reads back.
std::string to_text(const Constraint& constraint);

/// `comparison("memory", ">=", "40G")`. The relation "~=" holds if the property has the operand's
/// words in it, in any letter case. Throws InputError.
Constraint comparison(std::string_view property, std::string_view relation,
                      std::string_view operand);

/// Holds where both hold.
Constraint both(Constraint first, Constraint second);

/// These leave out needless levels. As in RFC 31, any_of no operands always holds.
Constraint all_of(std::vector<Constraint> operands);
Constraint any_of(std::vector<Constraint> operands);
Constraint negation(Constraint constraint);

} // namespace allot
