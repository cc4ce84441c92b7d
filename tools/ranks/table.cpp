#include "tools/ranks/table.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>

#include <map>

namespace allot::ranks {
namespace {

using process::Words;

/// Linux takes at most 128 KiB in one variable.
constexpr std::size_t bytes_in_a_variable = 100'000;

std::string variable_name(std::size_t part) {
    return fmt::format("{}{}", table_variable_prefix, part);
}

/// Stores equal values once, since most hosts have the same slots and programs.
class DistinctValues {
public:
    std::size_t index_of(const Json& value) {
        const auto [entry, is_new] = indexes_.try_emplace(value, values_.size());
        if (is_new)
            values_.push_back(value);
        return entry->second;
    }
    const Json& values() const { return values_; }

private:
    std::map<Json, std::size_t> indexes_;
    Json values_ = Json::array();
};

Json json_of(const RankTable& table) {
    DistinctValues parts;
    Json ranks = Json::array();
    for (const Rank& rank : table.ranks)
        ranks.push_back(parts.index_of({{"label", rank.label},
                                        {"cpus", rank.cpus.text()},
                                        {"mib", rank.memory_mib},
                                        {"gpus", parts.index_of(rank.gpu_variables)},
                                        {"run", parts.index_of(rank.command)}}));
    return {{"allocation", table.allocation},
            {"step", table.step},
            {"first_rank", table.first_rank},
            {"parts", parts.values()},
            {"ranks", ranks}};
}

Rank rank_in(const Json& table, std::size_t number) {
    const auto part = [&](const Json& index) { return table.at("parts").at(index.get<int>()); };
    const Json rank = part(table.at("ranks").at(number));
    return {.label = rank.at("label"),
            .cpus = IdSet::parse(rank.at("cpus").get<std::string>()),
            .memory_mib = rank.at("mib"),
            .gpu_variables = part(rank.at("gpus")).get<gpus::Environment>(),
            .command = part(rank.at("run")).get<Words>()};
}

Json take_table(Words& environment) {
    std::string text;
    for (std::size_t part = 0;; ++part) {
        const auto value = process::find_variable(environment, variable_name(part));
        if (!value)
            break;
        text += *value;
        process::unset_variable(environment, variable_name(part));
    }
    if (text.empty())
        throw InputError("there is no table of ranks; only spawns run this");
    return Json::from_msgpack(boost::algorithm::unhex(text));
}

std::size_t own_rank(const Words& environment) {
    if (const auto rank = rank_from_launcher(environment))
        return static_cast<std::size_t>(*rank);
    throw InputError("the launcher has not said which rank this is");
}

} // namespace

/// MessagePack, unlike JSON text, carries arguments that are not UTF-8. Hexadecimal digits survive
/// every launcher's quoting.
Words variables_of(const RankTable& table) {
    std::string bytes;
    Json::to_msgpack(json_of(table), bytes);
    const std::string text = boost::algorithm::hex(bytes);
    Words variables;
    for (std::size_t at = 0; at < text.size(); at += bytes_in_a_variable)
        variables.push_back(variable_name(variables.size()) + "=" +
                            text.substr(at, bytes_in_a_variable));
    return variables;
}

bool has_table(const Words& environment) {
    return process::find_variable(environment, variable_name(0)).has_value();
}

Assignment assignment_in(Words environment) {
    const Json table = take_table(environment);
    const std::size_t rank_in_job = own_rank(environment);
    const RankId id{table.at("allocation"), rank_in_job - table.at("first_rank").get<std::size_t>(),
                    table.at("ranks").size()};
    const Rank rank = rank_in(table, id.rank);
    for (const std::string& entry : variables_for(id, rank.label, rank.gpu_variables))
        process::assign(environment, entry);
    return {table.at("step"),
            id,
            rank_in_job,
            {.command = rank.command,
             .environment = std::move(environment),
             .cpus = rank.cpus,
             .memory_mib = rank.memory_mib}};
}

} // namespace allot::ranks
