#include "tools/client/refusals.hpp"

#include "matcher/text/json.hpp"

namespace allot::client {

RefusalDetails refusal_in(const std::string& list) {
    const OrderedJson outcome =
        list.empty() ? OrderedJson() : parse_ordered_json(list).value("outcome", OrderedJson());
    if (!outcome.contains("refusal"))
        return {};
    const OrderedJson& cause = outcome.at("cause");
    return {reason_from_parts(outcome.at("refusal")), cause.is_null() ? "" : cause};
}

} // namespace allot::client
