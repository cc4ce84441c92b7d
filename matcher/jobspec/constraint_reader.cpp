#include "matcher/jobspec/constraint_reader.hpp"

#include "matcher/jobspec/comparison.hpp"
#include "matcher/text/document.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot {
namespace {

using Op = Constraint::Op;

/// The part of `text` that makes it a comparison, if any. A value may contain these signs.
std::string_view find_relation(std::string_view text) {
    const std::size_t at = text.find_first_of("<>=");
    if (at == std::string_view::npos)
        return {};
    if (text[at] != '=')
        return text.substr(at, text.substr(at + 1).starts_with('=') ? 2 : 1);
    return at > 0 && text[at - 1] == '~' ? text.substr(at - 1, 2) : std::string_view{};
}

void check_property(std::string_view property) {
    const std::size_t equals = property.find('=');
    const std::string_view name = property.substr(0, equals);
    const std::string_view value =
        equals == std::string_view::npos ? name : property.substr(equals + 1);
    if (name.find_first_of("<>!^") != std::string_view::npos || value.starts_with('='))
        throw InputError(
            fmt::format("{} is no property: the tests are name, name=value, name~=words "
                        "and comparisons with <, <=, > or >=, joined by and, or and not",
                        quote(property)));
    if (name.empty() || value.empty() || trim(name) != name || trim(value) != value ||
        std::ranges::any_of(property, is_control))
        throw InputError(fmt::format(
            "expected name or name=value, with no space around '=', not {}", quote(property)));
}

/// `name` has a colon after it, and is no operator.
void refuse_if_mistyped(const std::string& name) {
    constexpr std::array<std::string_view, 3> operators{"host", "rank", "properties"};
    std::string hint = suggestion(name, operators);
    if (name == "gpus" || name == "cores" || name == "memory")
        hint = "; a property is name=value.";
    if (!hint.empty())
        throw InputError(fmt::format("unknown operator {}{} Put a feature of this name in quotes",
                                     quote(name + ':'), hint));
}

} // namespace

/// Recursive descent. "not" binds tighter than "and", and "and" tighter than "or".
class ConstraintReader::Parser {
public:
    Parser(ConstraintReader& reader, std::string_view text)
        : reader_(reader), text_(text), rest_(trim(text)) {}

    Constraint whole() {
        Constraint constraint = rest_.empty() ? Constraint{} : disjunction();
        if (!rest_.empty())
            refuse("')' closes nothing");
        return constraint;
    }

private:
    static constexpr std::string_view term_ends = "()&| \t\r\n\f\v";

    Constraint disjunction() {
        std::vector<Constraint> operands;
        do
            operands.push_back(conjunction());
        while (accept("||") || accept("|") || accept_word("or"));
        return any_of(std::move(operands));
    }

    Constraint conjunction() {
        std::vector<Constraint> operands;
        do
            operands.push_back(negatable());
        while (accept("&&") || accept("&") || accept_word("and") || at_operand());
        return all_of(std::move(operands));
    }

    Constraint negatable() {
        bool is_negated = false;
        while (accept_word("not"))
            is_negated = !is_negated;
        if (accept("-")) {
            if (rest_.starts_with('('))
                refuse("'-' negates a single term; write not (...)");
            is_negated = !is_negated;
        }
        Constraint operand = accept("(") ? group() : term();
        return is_negated ? negation(std::move(operand)) : std::move(operand);
    }

    Constraint group() {
        if (++depth_ > limits::nesting)
            refuse(fmt::format("past the limit of {} levels of nesting", limits::nesting));
        Constraint inner = rest_.starts_with(')') ? Constraint{} : disjunction();
        if (!accept(")"))
            refuse("expected ')'");
        --depth_;
        reader_.charge_level(inner);
        return inner;
    }

    Constraint term() {
        if (!at_operand())
            refuse("expected a property, host:LIST or rank:LIST");
        const std::string_view whole = rest_;
        const std::string name = take_operator();
        Constraint test;
        if (name == "host" || name == "hosts" || name == "hostlist") {
            test.op = Op::hostlist;
            reader_.add_hosts(test, take_operand(false));
        } else if (name == "rank" || name == "ranks") {
            test.op = Op::ranks;
            test.ranks = reader_.parse_ranks(take_operand(false));
        } else if (name == "properties") {
            test = properties();
        } else {
            // Sites have features such as cpu_gen:skylake.
            refuse_if_mistyped(name);
            rest_ = whole;
            test = properties();
        }
        rest_ = trim(rest_);
        return test;
    }

    Constraint properties() {
        std::vector<Constraint> tests;
        do
            reader_.add_property(tests, take_property());
        while (accept(","));
        return all_of(std::move(tests));
    }

    /// A comparison may have spaces around its relation, and before a unit: "memory >= 40 GB".
    std::string take_property() {
        std::string property = take_operand(true);
        const std::string_view next = trim(rest_);
        if (next.starts_with('<') || next.starts_with('>') || next.starts_with("~="))
            property += take_next_word();
        if (find_relation(property).empty())
            return property;
        if (property.ends_with(find_relation(property)))
            property += take_next_word();
        return property + take_unit();
    }

    std::string take_next_word() {
        rest_ = trim(rest_);
        return take_operand(true);
    }

    std::string take_unit() {
        const std::string_view next = trim(rest_);
        const std::string_view word = next.substr(0, next.find_first_of("(),&| \t\r\n\f\v"));
        return !word.empty() && is_unit_of_size(word) ? take_next_word() : "";
    }

    /// A colon after '=' or a quote belongs to a value.
    std::string take_operator() {
        const std::size_t end = rest_.find_first_of(":='\"()&| \t\r\n\f\v");
        if (end == std::string_view::npos || rest_[end] != ':')
            return "properties";
        return lower_case(take_until(rest_, ':'));
    }

    std::string take_operand(bool ends_at_comma) {
        const std::size_t start = rest_.size();
        std::string operand;
        while (!at_term_end(0) && !(ends_at_comma && rest_.starts_with(','))) {
            const char first = rest_.front();
            const bool is_quote = first == '\'' || first == '"';
            const std::size_t last = is_quote ? rest_.find(first, 1) : 0;
            if (last == std::string_view::npos)
                refuse("this quote is never closed");
            operand += is_quote ? rest_.substr(1, last - 1) : rest_.substr(0, 1);
            rest_.remove_prefix(last + 1);
        }
        if (rest_.size() == start)
            refuse("expected a name here, with no space before it");
        return operand;
    }

    bool at_term_end(std::size_t offset) const {
        return offset >= rest_.size() || term_ends.find(rest_[offset]) != std::string_view::npos;
    }

    bool at_word(std::string_view word) const {
        return at_term_end(word.size()) && lower_case(rest_.substr(0, word.size())) == word;
    }

    bool at_operand() const {
        return rest_.starts_with('(') || !(at_term_end(0) || at_word("and") || at_word("or"));
    }

    bool accept(std::string_view symbol) {
        return rest_.starts_with(symbol) && skip(symbol.size());
    }
    bool accept_word(std::string_view word) { return at_word(word) && skip(word.size()); }

    bool skip(std::size_t count) {
        rest_ = trim(rest_.substr(count));
        return true;
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        const std::string where =
            rest_.empty() ? "its end" : fmt::format("column {}", rest_.data() - text_.data() + 1);
        throw InputError(fmt::format("in {}, at {}: {}", quote(text_), where, problem));
    }

    ConstraintReader& reader_;
    std::string_view text_;
    std::string_view rest_;
    int depth_ = 0;
};

Constraint ConstraintReader::parse(std::string_view text) {
    limit_size(text, limits::text_bytes, "a constraint");
    return Parser(*this, without_byte_order_mark(text)).whole();
}

Constraint ConstraintReader::read(const Value& value) {
    if (value.is_scalar())
        return value.parsed_by([this](std::string_view text) { return parse(text); });
    if (value.is_list())
        return all_of(read_each(value));
    std::vector<Constraint> operands;
    for (const Value member : value.members())
        operands.push_back(read_operator(member));
    return all_of(std::move(operands));
}

std::vector<Constraint> ConstraintReader::read_each(const Value& list) {
    std::vector<Constraint> operands;
    for (const Value item : list.one_or_more()) {
        if (item.is_null())
            item.refuse("expected a constraint, but there is no value");
        operands.push_back(read(item));
        item.placing_errors([&] { charge_level(operands.back()); });
    }
    return operands;
}

Constraint ConstraintReader::read_operator(const Value& member) {
    const std::string_view name = member.key();
    const auto for_each_text = [&member](auto take) {
        for (const Value item : member.one_or_more())
            item.parsed_by(take);
    };
    if (name == "and")
        return all_of(read_each(member));
    if (name == "or")
        return any_of(read_each(member));
    if (name == "not")
        return negation(all_of(read_each(member)));
    if (name == "properties") {
        std::vector<Constraint> tests;
        for_each_text([&](std::string_view text) { add_property(tests, text); });
        return all_of(std::move(tests));
    }
    if (name == "hostlist") {
        Constraint test{Op::hostlist};
        for_each_text([&](std::string_view text) { add_hosts(test, text); });
        return test;
    }
    if (name == "ranks") {
        std::vector<IdSet::Range> ranges;
        for_each_text([&](std::string_view text) {
            const IdSet ranks = parse_ranks(text);
            ranges.insert(ranges.end(), ranks.ranges().begin(), ranks.ranges().end());
        });
        return {.op = Op::ranks, .ranks = IdSet::of(std::move(ranges))};
    }
    member.refuse_key(
        std::array<std::string_view, 6>{"properties", "hostlist", "ranks", "and", "or", "not"});
}

/// Properties in a row share one test.
void ConstraintReader::add_property(std::vector<Constraint>& tests, std::string_view property) {
    charge(1, property.size());
    property = trim(property);
    const bool is_negated = property.starts_with('^');
    property.remove_prefix(is_negated ? 1 : 0);
    if (const std::string_view relation = find_relation(property); !relation.empty()) {
        const auto at = static_cast<std::size_t>(relation.data() - property.data());
        Constraint test =
            comparison(property.substr(0, at), relation, property.substr(at + relation.size()));
        tests.push_back(is_negated ? negation(std::move(test)) : std::move(test));
        return;
    }
    check_property(property);
    if (is_negated || tests.empty() || tests.back().op != Op::properties)
        tests.push_back({Op::properties});
    tests.back().values.emplace_back(property);
    if (is_negated)
        tests.back() = negation(std::move(tests.back()));
}

void ConstraintReader::add_hosts(Constraint& test, std::string_view hostlist) {
    charge(1, 0);
    for (std::string& host : expand_hostlist(hostlist)) {
        charge(1, host.size());
        test.values.push_back(std::move(host));
    }
}

IdSet ConstraintReader::parse_ranks(std::string_view idset) {
    IdSet ranks = IdSet::parse(idset);
    charge(1 + ranks.ranges().size(), 0);
    return ranks;
}

/// The enclosing level may take over all of these operands, which is work at every level.
void ConstraintReader::charge_level(const Constraint& inner) {
    charge(1 + inner.operands.size(), 0);
}

void ConstraintReader::charge(std::size_t terms, std::size_t bytes) {
    terms_ += terms;
    bytes_ += bytes;
    if (terms_ > limits::constraint_terms || bytes_ > limits::expanded_bytes)
        throw InputError(fmt::format("constraints are past the limit of {} terms or {} bytes",
                                     limits::constraint_terms, limits::expanded_bytes));
}

Constraint comparison(std::string_view property, std::string_view relation,
                      std::string_view operand) {
    const std::string text = fmt::format("{}{}{}", property, relation, operand);
    const auto is_word = [](std::string_view word) {
        return !word.empty() && word.find_first_of(" ()&|'\",:<>=!^~") == std::string_view::npos &&
               std::ranges::none_of(word, is_control);
    };
    property = trim(property);
    if (!is_word(property) || property.starts_with('-') ||
        without_byte_order_mark(property) != property)
        throw InputError(fmt::format("{} does not begin with a property's name", quote(text)));
    const bool is_words = relation == "~=";
    std::string value = is_words ? joined_words(operand) : std::string(trim(operand));
    std::erase(value, ' ');
    if (!is_word(value) || (!is_words && !Quantity::parse(value)))
        throw InputError(fmt::format("{} needs {} after '{}'", quote(text),
                                     is_words ? "a word" : "a number or a size", relation));
    return {.op = Op::compare,
            .values = {std::string(property), std::string(relation), std::move(value)}};
}

Constraint parse_constraint(std::string_view text) {
    return ConstraintReader().parse(text);
}

Constraint read_constraint(const Value& value) {
    return ConstraintReader().read(value);
}

void check_plain_property(const std::string& property) {
    if (parse_constraint(property) !=
        Constraint{.op = Constraint::Op::properties, .values = {property}})
        throw InputError(fmt::format("a property is name or name=value, not {}", quote(property)));
}

} // namespace allot
