#include "plugin/schedule/options.hpp"

#include "attrs/pools.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"
#include "plugin/schedule/secrets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace allot::plugin {
namespace {

std::string absolute(std::string_view path) {
    return path.empty() ? "" : std::filesystem::absolute(path).string();
}

std::int64_t count(std::string_view text, std::int64_t least = 0) {
    const std::optional<std::int64_t> number = to_integer(text);
    if (!number || *number < least)
        throw InputError(
            fmt::format("{} is not a whole number of at least {}", quote(text), least));
    return *number;
}

Policy policy(std::string_view text) {
    const std::string name = lower_case(trim(text));
    if (name != "pack" && name != "low")
        throw InputError(quote(text) + " is neither pack nor low");
    return name == "low" ? Policy::low : Policy::pack;
}

OrderName order(std::string_view text) {
    const std::string name = lower_case(trim(text));
    if (name != "fifo" && name != "short")
        throw InputError(quote(text) + " is neither fifo nor short");
    return name == "fifo" ? OrderName::fifo : OrderName::short_first;
}

std::size_t depth(std::string_view text) {
    return lower_case(trim(text)) == "all" ? SIZE_MAX : count(text, 1);
}

double grace(std::string_view text) {
    if (lower_case(trim(text)).starts_with("inf"))
        throw InputError("the grace period must end");
    return parse_duration(text);
}

void make_key_if_absent(const std::string& path) {
    const int file = open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST)
        return;
    const std::string line = Secrets().next() + '\n';
    const bool written = file >= 0 && write(file, line.data(), line.size()) == std::ssize(line);
    const std::string cause = std::generic_category().message(errno);
    if (file >= 0)
        close(file);
    if (file >= 0 && !written)
        unlink(path.c_str());
    if (!written)
        throw InputError(fmt::format("cannot write {}: {}", path, cause));
}

std::string operator_key(const std::string& path) {
    constexpr std::size_t shortest = 16;
    constexpr std::size_t longest = 255;
    make_key_if_absent(path);
    struct stat facts {};
    if (stat(path.c_str(), &facts) == 0 &&
        (facts.st_uid != geteuid() || (facts.st_mode & 077) != 0))
        throw InputError(fmt::format("{} must belong to this user, and have mode 0600", path));
    std::string key{trim(read_file(path, longest))};
    if (key.size() < shortest)
        throw InputError(
            fmt::format("the key in {} has fewer than {} characters; remove the file to "
                        "have one made",
                        path, shortest));
    return key;
}

void add_pools(InstanceOptions& options, const char* text) {
    for (const auto& [type, size, is_bytes] : attrs::parse_pool_amounts(text)) {
        if (is_well_known_type(type))
            throw InputError(quote(type) + " is a type with a meaning of its own");
        options.pools.push_back(
            {.type = type, .id = 0, .unit = is_bytes ? "GiB" : "units", .size = size});
    }
}

struct Reader {
    std::string_view key;
    void (*read)(InstanceOptions& options, const char* text);
};

// clang-format off
constexpr std::array<Reader, 17> readers{{
    {ALLOT_OPTION_CLUSTER, [](auto& to, auto text) { to.cluster = absolute(text); }},
    {ALLOT_OPTION_STATE, [](auto& to, auto text) { to.state = absolute(text); }},
    {ALLOT_OPTION_HOST_KEYS, [](auto& to, auto text) { to.host_keys = text; }},
    {ALLOT_OPTION_POOL, add_pools},
    {ALLOT_OPTION_POLICY, [](auto& to, auto text) { to.settings.search.policy = policy(text); }},
    {ALLOT_OPTION_ORDER, [](auto& to, auto text) { to.settings.order = order(text); }},
    {ALLOT_OPTION_DEPTH, [](auto& to, auto text) { to.settings.depth = depth(text); }},
    {ALLOT_OPTION_GRACE, [](auto& to, auto text) { to.settings.grace = grace(text); }},
    {ALLOT_OPTION_KEY_FILE,
     [](auto& to, auto text) { to.settings.operator_key = operator_key(text); }},
    {ALLOT_OPTION_USER_MAX_NODES,
     [](auto& to, auto text) { to.settings.user_max.nodes = count(text); }},
    {ALLOT_OPTION_USER_MAX_CORES,
     [](auto& to, auto text) { to.settings.user_max.cores = count(text); }},
    {ALLOT_OPTION_USER_MAX_GPUS,
     [](auto& to, auto text) { to.settings.user_max.gpus = count(text); }},
    {ALLOT_OPTION_USER_MAX_ALLOCATIONS,
     [](auto& to, auto text) { to.settings.user_max_allocations = count(text); }},
    {ALLOT_OPTION_USER_MAX_WAITING,
     [](auto& to, auto text) { to.settings.user_max_waiting = count(text); }},
    {ALLOT_OPTION_MAX_WAITING,
     [](auto& to, auto text) { to.settings.max_waiting = count(text, 1); }},
    {ALLOT_OPTION_MAX_HISTORY,
     [](auto& to, auto text) { to.settings.max_history = count(text, 1); }},
    {ALLOT_OPTION_WORK_LIMIT,
     [](auto& to, auto text) { to.settings.search.work_limit = count(text, 1); }},
}};
// clang-format on

const Reader& reader_of(std::string_view key) {
    const auto reader = std::ranges::find(readers, key, &Reader::key);
    if (reader != readers.end())
        return *reader;
    std::vector<std::string_view> keys;
    std::ranges::transform(readers, std::back_inserter(keys), &Reader::key);
    throw InputError("there is no option " + quote(key) + suggestion(key, keys));
}

} // namespace

InstanceOptions read_options(std::span<const allot_option_t> given) {
    InstanceOptions options;
    for (const allot_option_t& option : given) {
        const Reader& reader = reader_of(option.key ? option.key : "");
        try {
            if (option.value)
                reader.read(options, option.value);
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}: {}", reader.key, error.what()));
        }
    }
    return options;
}

} // namespace allot::plugin
