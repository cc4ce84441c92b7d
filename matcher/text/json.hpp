#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

// JSON that programs exchange; what people write is a Document. The library's parser and writer
// take seconds to compile, so that is done once, here.

namespace allot {

using Json = nlohmann::json;
/// Its members stay in the order in which they came.
using OrderedJson = nlohmann::ordered_json;

/// Each throws nlohmann::json::exception.
Json parse_json(std::string_view text, const Json::parser_callback_t& is_kept = nullptr);
OrderedJson parse_ordered_json(std::string_view text);
/// A value that is_discarded(), if the text is no JSON.
Json try_parse_json(std::string_view text);

// Bytes that are not UTF-8 are replaced.

/// One line.
std::string json_text(const Json& json);
std::string json_text(const OrderedJson& json);
/// One line, with escapes for all that is not ASCII.
std::string ascii_json_text(const Json& json);
/// Lines for people to read.
std::string indented_json_text(const OrderedJson& json);

} // namespace allot
