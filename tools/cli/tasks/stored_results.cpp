#include "tools/cli/tasks/stored_results.hpp"

#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"
#include "tools/journal/record.hpp"

#include <fmt/core.h>
#include <nettle/base64.h>

namespace allot::cli {
namespace {

std::string encoded(const std::string& data) {
    std::string text(BASE64_ENCODE_RAW_LENGTH(data.size()), '\0');
    base64_encode_raw(text.data(), data.size(), reinterpret_cast<const std::uint8_t*>(data.data()));
    return text;
}

std::string decoded(const std::string& text) {
    std::size_t size = BASE64_DECODE_LENGTH(text.size());
    std::string data(size, '\0');
    base64_decode_ctx state{};
    base64_decode_init(&state);
    if (base64_decode_update(&state, &size, reinterpret_cast<std::uint8_t*>(data.data()),
                             text.size(), text.data()) == 0)
        throw std::runtime_error("it is no base64");
    data.resize(size);
    return data;
}

/// The messages of a stored task, but the last, and its record. Nothing if the line is damaged.
std::optional<std::pair<std::vector<wire::Message>, std::string>>
messages_in(const std::string& line, wire::TaskId task) try {
    const Json stored = parse_json(line);
    const wire::TaskRecord record = journal::record_in(stored);
    std::vector<wire::Message> messages{wire::Started{task, process::Words(record.slots.size())}};
    for (const Json& output : stored.at("result"))
        messages.emplace_back(
            wire::Output{task, output.at(0), output.at(1), decoded(output.at(2))});
    return std::pair{std::move(messages), journal::to_json(record)};
} catch (const std::exception&) {
    return std::nullopt;
}

} // namespace

journal::TaskKey StoredResults::next_key(const std::string& identity) {
    journal::TaskKey key = journal::TaskKey::of(identity);
    key.repeat = seen_[key]++;
    return key;
}

void StoredResults::add(const journal::TaskKey& key, const wire::TaskRecord& record,
                        std::string output_file, const std::vector<wire::Output>& outputs) {
    if (record.state != wire::TaskState::succeeded)
        return journal_.add(key, record, "");
    std::vector<std::string> entries;
    entries.reserve(outputs.size());
    for (const wire::Output& output : outputs)
        entries.push_back(fmt::format(R"([{},{},"{}"])", output.rank,
                                      static_cast<int>(output.stream), encoded(output.data)));
    journal_.add(key, record, std::move(output_file), fmt::format("[{}]", joined(entries, ",")));
}

bool StoredResults::replay(const journal::TaskKey& key, wire::TaskId task,
                           TaskChannel& driver) const {
    auto stored = journal_.has_succeeded(key) ? messages_in(journal_.line_of_success(key), task)
                                              : std::nullopt;
    if (!stored)
        return false;
    for (wire::Message& message : stored->first)
        driver.send(message);
    driver.send_done_before(task, stored->second);
    return true;
}

} // namespace allot::cli
