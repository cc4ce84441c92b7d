#include "matcher/jobspec/jobspec.hpp"

#include "matcher/text/json.hpp"

#include <fmt/core.h>

namespace allot {
namespace {

void put_unless_empty(OrderedJson& object, const char* key, const std::string& text) {
    if (!text.empty())
        object[key] = text;
}

OrderedJson count_of(const Request& request) {
    const bool is_number = !request.takes_all && request.share == 0 && !request.count.is_range();
    return is_number ? OrderedJson(request.count.min) : OrderedJson(request.count_text());
}

OrderedJson json_of(const std::vector<Request>& requests) {
    OrderedJson list = OrderedJson::array();
    for (const Request& request : requests) {
        OrderedJson& object = list.emplace_back();
        object["type"] = request.type;
        object["count"] = count_of(request);
        put_unless_empty(object, "unit", request.unit);
        put_unless_empty(object, "label", request.label);
        put_unless_empty(object, "id", request.ids.text());
        put_unless_empty(object, "constraints", to_text(request.constraints));
        if (request.exclusive)
            object["exclusive"] = *request.exclusive;
        if (request.nearest)
            object["nearest"] = true;
        if (request.uneven)
            object["uneven"] = true;
        if (!request.with.empty())
            object["with"] = json_of(request.with);
    }
    return list;
}

} // namespace

std::string share_text(Amount share) {
    std::string text = fmt::format("{}.{:06}", share / whole_gpu, share % whole_gpu);
    text.erase(text.find_last_not_of('0') + 1);
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

std::string Request::count_text() const {
    return takes_all ? "all" : share > 0 ? share_text(share) : count.text();
}

std::string to_json(const Jobspec& jobspec) {
    OrderedJson system;
    if (jobspec.duration > 0)
        system["duration"] = jobspec.duration;
    put_unless_empty(system, "queue", jobspec.queue);
    put_unless_empty(system, "constraints", to_text(jobspec.constraints));
    put_unless_empty(system, "within", jobspec.within);
    put_unless_empty(system, "spread", jobspec.spread);
    put_unless_empty(system, "near", jobspec.near);
    if (jobspec.gpus_linked)
        system["gpus_linked"] = true;
    if (jobspec.max_hops)
        system["max_hops"] = *jobspec.max_hops;
    for (const Dependency& dependency : jobspec.dependencies)
        system["dependencies"].push_back(
            {{"scheme", dependency.scheme}, {"value", dependency.value}});

    OrderedJson root;
    if (!system.empty())
        root["attributes"]["system"] = std::move(system);
    root["resources"] = json_of(jobspec.resources);
    return json_text(root);
}

} // namespace allot
