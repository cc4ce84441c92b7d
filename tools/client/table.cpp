#include "tools/client/table.hpp"

#include <nlohmann/json.hpp>

namespace allot::client {
namespace {

using Json = nlohmann::json;

RequestOption option_in(const Json& row) {
    static const std::map<std::string, Reading> readings{{"text", Reading::text},
                                                         {"switch", Reading::on_off},
                                                         {"time_limit", Reading::time_limit},
                                                         {"date", Reading::date},
                                                         {"shapes", Reading::shapes},
                                                         {"attributes", Reading::attributes},
                                                         {"amounts", Reading::amounts},
                                                         {"jobspec", Reading::jobspec},
                                                         {"key_file", Reading::key_file}};
    return {.key = row.value("key", ""),
            .macro = row.value("macro", ""),
            .flags = row.value("flags", ""),
            .value = row.value("value", ""),
            .reads = readings.at(row.value("reads", "text")),
            .shape = row.value("shape", ""),
            .help = row.value("help", std::map<std::string, std::string>{})};
}

Table table_in(const Json& file) {
    Table read{.server_variables = file.at("server_variables"),
               .site_uri_file = file.at("site_uri_file"),
               .no_server = file.at("no_server"),
               .need_key = file.at("need_key")};
    for (const Json& row : file.at("options"))
        read.options.push_back(option_in(row));
    return read;
}

} // namespace

const Table& table() {
    static const Table read = table_in(Json::parse(table_text));
    return read;
}

} // namespace allot::client
