#include "matcher/text/json.hpp"

namespace allot {

Json parse_json(std::string_view text, const Json::parser_callback_t& is_kept) {
    return Json::parse(text, is_kept);
}

OrderedJson parse_ordered_json(std::string_view text) {
    return OrderedJson::parse(text);
}

Json try_parse_json(std::string_view text) {
    return Json::parse(text, nullptr, false);
}

std::string json_text(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string json_text(const OrderedJson& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string ascii_json_text(const Json& json) {
    return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string indented_json_text(const OrderedJson& json) {
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace allot
