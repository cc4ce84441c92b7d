#include "matcher/read/slurm/lines.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace allot::slurm {
namespace {

constexpr int max_includes = 1000;
constexpr int max_include_depth = 16;

/// Slurm takes two spellings of these.
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"feature", "features"}, {"procs", "cpus"}, {"files", "file"}, {"link", "links"}};

/// Appends `line` without its comment and its escapes. True if a backslash continues it.
bool append_content(std::string_view line, std::string& content) {
    for (std::size_t at = 0; at < line.size() && line[at] != '#'; ++at) {
        if (line[at] == '\\') {
            const std::string_view after = trim(line.substr(++at));
            if (after.empty() || (after.starts_with('#') && line[at] != '#'))
                return true;
        }
        content += line[at];
    }
    return false;
}

/// Removes "KEY =" from `rest`, if it begins so.
std::optional<std::string> take_key(std::string_view& rest) {
    const auto is_in_key = [](char c) { return std::isalnum(c & 0xff) || c == '_' || c == '.'; };
    const std::string_view key(rest.begin(), std::ranges::find_if_not(rest, is_in_key));
    const std::string_view after = trim(rest.substr(key.size()));
    if (key.empty() || !after.starts_with('='))
        return std::nullopt;
    rest = trim(after.substr(1));
    std::string lower = lower_case(key);
    for (const auto& [spelling, meaning] : synonyms)
        if (lower == spelling)
            lower = meaning;
    return lower;
}

std::string_view take_value(std::string_view& rest, const Line& line) {
    if (!rest.starts_with('"'))
        return take_word(rest);
    const std::size_t close = rest.find('"', 1);
    if (close == std::string_view::npos)
        line.refuse("a quotation mark is not closed");
    const std::string_view value = rest.substr(1, close - 1);
    rest = trim(rest.substr(close + 1));
    return value;
}

Line parse_settings(std::string_view rest, std::string place) {
    Line line{std::move(place)};
    if (rest.find("\u00a0") != std::string_view::npos)
        line.refuse("the line has a no-break space; type a plain space in its place");
    while (!rest.empty()) {
        const std::optional<std::string> key = take_key(rest);
        if (!key)
            line.refuse(fmt::format("expected KEY=VALUE, not {}", quote(rest)));
        if (line.kind.empty())
            line.kind = *key;
        else if (*key == line.kind)
            line.refuse(fmt::format("{} is given twice; does the line before end in a stray '\\'?",
                                    quote(*key)));
        // Slurm allows a space after '=', but in such a line the value was surely forgotten.
        const bool is_set_apart = !rest.empty() && rest.data()[-1] != '=';
        if (std::string_view next = rest;
            is_set_apart && (line.kind == "nodename" || line.kind == "partitionname") &&
            take_key(next))
            line.refuse(fmt::format("{} has no value", quote(*key)));
        line.settings[*key] = take_value(rest, line);
    }
    return line;
}

/// The file that an Include line names.
std::optional<std::string_view> included_by(std::string_view content) {
    const bool is_include = lower_case(take_word(content)) == "include";
    return is_include && !content.empty() ? std::optional(content) : std::nullopt;
}

class LineParser {
public:
    explicit LineParser(const std::string& origin)
        : folder_(std::filesystem::path(origin).parent_path()) {}

    void parse(std::string_view text, const std::string& origin, int depth) {
        if ((bytes_ += text.size()) > limits::text_bytes)
            throw InputError(
                fmt::format("{}: past the limit of {} bytes", origin, limits::text_bytes));
        for (std::size_t number = 1; !text.empty(); ++number) {
            const std::size_t first = number;
            std::string content;
            while (append_content(take_line(text), content))
                ++number;
            if (trim(content).empty())
                continue;
            const std::string place = fmt::format("{}:{}", origin, first);
            if (const std::optional<std::string_view> file = included_by(content))
                within(place, [&] { include(std::string(*file), depth + 1); });
            else
                lines_.push_back(parse_settings(trim(content), place));
            if (lines_.size() > limits::list_entries)
                throw InputError(
                    fmt::format("{}: past the limit of {} lines", place, limits::list_entries));
        }
    }

    std::vector<Line> take() { return std::move(lines_); }

private:
    void include(std::string file, int depth) {
        if (depth > max_include_depth)
            throw InputError("the files include each other without end");
        if (++includes_ > max_includes)
            throw InputError(fmt::format("more than {} files are included", max_includes));
        if (const std::size_t at = file.find("%c"); at != std::string::npos)
            file.replace(at, 2, lower_case(global_setting(lines_, "clustername")));
        const std::string path = find(file);
        parse(read_file(path, limits::text_bytes), path, depth);
    }

    /// A copy of a site's files still names them by their paths at the site. So a file that is not
    /// there is looked for under the longest end of its path that the folder has.
    std::filesystem::path find(const std::string& file) const {
        std::error_code ignored;
        std::filesystem::path named = folder_ / file;
        if (!file.starts_with('/') || std::filesystem::exists(named, ignored))
            return named;
        for (std::size_t slash = 0; slash != file.npos; slash = file.find('/', slash + 1))
            if (std::filesystem::path copy = folder_ / ("." + file.substr(slash));
                std::filesystem::is_regular_file(copy, ignored))
                return copy.lexically_normal();
        return named;
    }

    std::filesystem::path folder_;
    std::vector<Line> lines_;
    std::size_t bytes_ = 0;
    int includes_ = 0;
};

} // namespace

std::string_view Line::text(std::string_view key) const {
    const auto found = settings.find(key);
    return found == settings.end() ? std::string_view() : found->second;
}

std::optional<std::int64_t> Line::number(std::string_view key, std::int64_t max) const {
    if (!settings.contains(key))
        return std::nullopt;
    std::string_view digits = text(key);
    const bool is_in_thousands = digits.ends_with('k') || digits.ends_with('K');
    const std::int64_t factor = is_in_thousands ? 1024 : 1;
    digits.remove_suffix(is_in_thousands ? 1 : 0);
    const std::optional<std::int64_t> value = to_integer(digits);
    if (!value || *value < 0 || *value > max / factor)
        refuse(fmt::format("{}: expected a whole number from 0 to {}, not {}", key, max,
                           quote(text(key))));
    return *value * factor;
}

std::vector<std::string> Line::names(std::string_view key) const {
    return within(place, [&] { return expand_hostlist(text(key)); });
}

void Line::allow_keys(std::span<const std::string_view> used,
                      std::span<const std::string_view> unused) const {
    for (const auto& [key, value] : settings)
        if (key != kind && !std::ranges::count(used, key) && !std::ranges::count(unused, key))
            refuse(fmt::format("unknown key {}{}", quote(key), suggestion(key, used)));
}

void Line::refuse(std::string_view problem) const {
    throw InputError(fmt::format("{}: {}", place, problem));
}

bool looks_like_configuration(std::string_view text) {
    constexpr std::size_t enough = 256;
    while (!(text = trim(text)).empty() && text.starts_with('#'))
        take_line(text);
    text = text.substr(0, enough);
    std::string_view first = take_line(text);
    return included_by(first) || take_key(first);
}

std::vector<Line> parse_lines(std::string_view text, const std::string& origin) {
    LineParser parser(origin);
    parser.parse(text, origin, 0);
    return parser.take();
}

std::vector<Line> lines_of_kind(std::span<const Line> lines, std::string_view kind) {
    std::vector<Line> found;
    decltype(Line::settings) defaults;
    for (const Line& line : lines) {
        if (line.kind != kind)
            continue;
        Line complete = line;
        complete.settings.insert(defaults.begin(), defaults.end());
        if (lower_case(line.name()) == "default")
            defaults = std::move(complete.settings);
        else
            found.push_back(std::move(complete));
    }
    return found;
}

std::string_view global_setting(std::span<const Line> lines, std::string_view key) {
    std::string_view value;
    for (const Line& line : lines)
        if (line.settings.contains(key))
            value = line.text(key);
    return value;
}

} // namespace allot::slurm
