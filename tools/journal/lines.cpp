#include "tools/journal/lines.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <cstring>
#include <fstream>

namespace allot::journal {
namespace {

constexpr std::string_view before_key = R"({"key":")";

void check_first(std::string_view line, const std::string& path) {
    const auto header = try_parse_json(without_byte_order_mark(line));
    if (!header.is_object() || !header.contains("allot_journal"))
        throw InputError(fmt::format("{} is not a journal of allot's", printable(path)));
    if (header["allot_journal"] != 1)
        throw InputError(fmt::format("{} is a journal of version {}, and needs a newer allot",
                                     printable(path),
                                     printable(json_text(header["allot_journal"]))));
}

} // namespace

void read_lines(const std::string& path,
                const std::function<void(std::string_view, std::int64_t)>& take) {
    std::vector<char> buffer(std::size_t{1} << 20);
    std::ifstream file;
    file.rdbuf()->pubsetbuf(buffer.data(), std::ssize(buffer));
    file.open(path, std::ios::binary);
    bool is_first = true;
    std::int64_t end = 0;
    for (std::string line; std::getline(file, line);) {
        end += std::ssize(line) + 1;
        // A whole record may follow a block of zeros.
        const void* zero = memrchr(line.data(), '\0', line.size());
        const std::string_view rest{
            zero != nullptr && !is_first ? static_cast<const char*>(zero) + 1 : line.data(),
            line.data() + line.size()};
        if (trim(rest).empty())
            continue;
        if (std::exchange(is_first, false))
            check_first(rest, path);
        else
            take(rest, end - 1 - std::ssize(rest));
    }
    if (!file.eof())
        throw InputError(fmt::format("{}: {}", printable(path), std::strerror(errno)));
}

std::string line_for(const TaskKey& key, std::string_view record, std::string_view result) {
    return fmt::format(R"({}{}",{}{}{}}})"
                       "\n",
                       before_key, key.text(), record.substr(1, record.size() - 2),
                       result.empty() ? "" : R"(,"result":)", result);
}

std::optional<TaskKey> key_of_success(std::string_view line) {
    line = trim(line);
    if (!line.starts_with(before_key))
        return std::nullopt;
    line.remove_prefix(before_key.size());
    const std::string_view key = take_until(line, '"');
    return line.starts_with(R"(,"state":"succeeded")") ? TaskKey::parse(key) : std::nullopt;
}

} // namespace allot::journal
