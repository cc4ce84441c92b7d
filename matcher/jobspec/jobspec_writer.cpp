#include "matcher/jobspec/jobspec.hpp"

#include <nlohmann/json.hpp>

namespace allot {
namespace {

using Json = nlohmann::ordered_json;

void put_unless_empty(Json& object, const char* key, const std::string& text) {
    if (!text.empty())
        object[key] = text;
}

Json json_of(const std::vector<Request>& requests) {
    Json list = Json::array();
    for (const Request& request : requests) {
        const Count& count = request.count;
        Json& object = list.emplace_back();
        object["type"] = request.type;
        object["count"] = count.is_range() ? Json(count.text()) : Json(count.min);
        put_unless_empty(object, "unit", request.unit);
        put_unless_empty(object, "label", request.label);
        put_unless_empty(object, "id", request.ids.text());
        put_unless_empty(object, "constraints", to_text(request.constraints));
        if (request.exclusive)
            object["exclusive"] = *request.exclusive;
        if (!request.with.empty())
            object["with"] = json_of(request.with);
    }
    return list;
}

} // namespace

std::string to_json(const Jobspec& jobspec) {
    Json system;
    if (jobspec.duration > 0)
        system["duration"] = jobspec.duration;
    put_unless_empty(system, "queue", jobspec.queue);
    put_unless_empty(system, "constraints", to_text(jobspec.constraints));

    Json root;
    if (!system.empty())
        root["attributes"]["system"] = std::move(system);
    root["resources"] = json_of(jobspec.resources);
    return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace allot
