#pragma once

#include "matcher/jobspec/constraint.hpp"

#include <cstddef>

namespace allot {

/// Reads constraints in either form. Its limits hold for all that one reader reads, so that many
/// short host lists cannot add up to more than one long one may. Throws InputError.
class ConstraintReader {
public:
    /// An RFC 31 object, RFC 35 text, or a list of them that must all hold.
    Constraint read(const Value& value);
    /// RFC 35 text.
    Constraint parse(std::string_view text);

private:
    class Parser;

    Constraint read_operator(const Value& member);
    std::vector<Constraint> read_each(const Value& list);

    void add_property(std::vector<Constraint>& tests, std::string_view property);
    void add_hosts(Constraint& test, std::string_view hostlist);
    IdSet parse_ranks(std::string_view idset);
    void charge_level(const Constraint& inner);
    void charge(std::size_t terms, std::size_t bytes);

    std::size_t terms_ = 0;
    std::size_t bytes_ = 0;
};

} // namespace allot
