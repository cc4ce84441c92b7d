#include "tools/client/refusals.hpp"

#include <nlohmann/json.hpp>

namespace allot::client {

RefusalDetails refusal_in(const std::string& list) {
    using Json = nlohmann::ordered_json;
    const Json outcome = list.empty() ? Json() : Json::parse(list).value("outcome", Json());
    if (!outcome.contains("refusal"))
        return {};
    const Json& cause = outcome.at("cause");
    return {reason_from_parts(outcome.at("refusal")), cause.is_null() ? "" : cause};
}

} // namespace allot::client
