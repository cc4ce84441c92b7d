#include "matcher/jobspec/constraint.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <iterator>

namespace allot {
namespace {

using Op = Constraint::Op;

Constraint joined(Op op, std::vector<Constraint> operands) {
    Constraint whole{op};
    for (Constraint& operand : operands)
        if (operand.op == op)
            std::ranges::move(operand.operands, std::back_inserter(whole.operands));
        else
            whole.operands.push_back(std::move(operand));
    if (whole.operands.size() == 1)
        return std::move(whole.operands.front());
    return whole;
}

/// Quotes as a shell does: nothing is special between quotes, and pieces join up.
std::string in_quotes(std::string_view word) {
    std::string text = "'";
    for (const char c : word)
        text += c == '\'' ? std::string_view(R"('"'"')") : std::string_view(&c, 1);
    return text + "'";
}

std::string property_text(const std::string& property) {
    const std::string lower = lower_case(property);
    const bool is_special = lower == "and" || lower == "or" || lower == "not" ||
                            property.starts_with('-') ||
                            without_byte_order_mark(property) != property ||
                            property.find_first_of(" ()&|'\",:") != std::string::npos;
    return is_special ? in_quotes(property) : property;
}

std::string operand_text(const std::string& operand) {
    const bool is_special =
        operand.empty() || operand.find_first_of("()&|'\"") != std::string::npos;
    return is_special ? in_quotes(operand) : operand;
}

/// How tightly the text around a constraint binds.
enum class Binding { disjunction, conjunction, negation };

void write(std::string& text, const Constraint& constraint, Binding around);

/// "()" is the list of no conditions, which always holds.
void write_list(std::string& text, const std::vector<Constraint>& operands, Binding own,
                Binding around) {
    if (operands.size() == 1)
        return write(text, operands.front(), around);
    const bool needs_parentheses = around > own || operands.empty();
    text += needs_parentheses ? "(" : "";
    for (const Constraint& operand : operands) {
        if (&operand != &operands.front())
            text += own == Binding::conjunction ? " and " : " or ";
        write(text, operand, own);
    }
    text += needs_parentheses ? ")" : "";
}

void write(std::string& text, const Constraint& constraint, Binding around) {
    const auto& values = constraint.values;
    switch (constraint.op) {
    case Op::all:
        return write_list(text, constraint.operands, Binding::conjunction, around);
    case Op::any:
        return write_list(text, constraint.operands, Binding::disjunction, around);
    case Op::not_all:
        text += "not ";
        return write_list(text, constraint.operands, Binding::conjunction, Binding::negation);
    case Op::properties:
        text += values.empty() ? "()" : "";
        for (const std::string& property : values)
            text += (&property == &values.front() ? "" : ",") + property_text(property);
        return;
    case Op::compare:
        text += values[0] + values[1] + values[2];
        return;
    case Op::hostlist:
        text += "host:" + operand_text(fold_hostlist(values));
        return;
    case Op::ranks:
        text += "rank:" + operand_text(constraint.ranks.text());
        return;
    }
}

} // namespace

Constraint all_of(std::vector<Constraint> operands) {
    return joined(Op::all, std::move(operands));
}

Constraint any_of(std::vector<Constraint> operands) {
    if (operands.empty() || std::ranges::any_of(operands, &Constraint::always_holds))
        return {};
    return joined(Op::any, std::move(operands));
}

Constraint negation(Constraint constraint) {
    if (constraint.op == Op::not_all)
        return all_of(std::move(constraint.operands));
    Constraint negated{Op::not_all};
    if (constraint.op == Op::all)
        negated.operands = std::move(constraint.operands);
    else
        negated.operands.push_back(std::move(constraint));
    return negated;
}

Constraint both(Constraint first, Constraint second) {
    std::vector<Constraint> operands;
    operands.push_back(std::move(first));
    operands.push_back(std::move(second));
    return all_of(std::move(operands));
}

std::string to_text(const Constraint& constraint) {
    std::string text;
    if (!constraint.always_holds())
        write(text, constraint, Binding::disjunction);
    return text;
}

} // namespace allot
