#include "attrs/lists.hpp"

#include "matcher/graph/cluster.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostfile.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <unordered_set>
#include <utility>

namespace allot::attrs {
namespace {

template <class T>
using Malloced = std::unique_ptr<T, decltype(&std::free)>;

/// Text that the request only points to is charged as one entry for so many bytes.
constexpr std::size_t bytes_per_entry = 32;

/// The text's length in four bytes, and then the text as PMIx_Data_compress leaves it.
std::string decompress(std::string_view blob, Budget& budget) {
    std::uint32_t length = 0;
    if (blob.size() < sizeof length)
        throw InputError("a compressed list is cut short");
    std::memcpy(&length, blob.data(), sizeof length);
    budget.spend(length / bytes_per_entry);

    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    if (!PMIx_Data_decompress(reinterpret_cast<const std::uint8_t*>(blob.data()), blob.size(),
                              &bytes, &size))
        throw InputError("this server's PMIx cannot decompress the list; pass it as plain text");
    const Malloced<char> text{reinterpret_cast<char*>(bytes), std::free};
    return {text.get(), strnlen(text.get(), size)};
}

/// PMIX_REGEX's compressed form starts with fields that end in a null, the last of them "size=N:".
std::string inflate(std::string_view blob, Budget& budget) {
    const bool is_framed = take_until(blob, '\0') == "blob:" && !take_until(blob, '\0').empty() &&
                           take_until(blob, '=') == "size";
    const std::int64_t stated = to_integer(take_until(blob, ':')).value_or(0);
    if (!is_framed || stated < 1 || stated >= std::ssize(blob))
        throw InputError("a compressed list is cut short; pass it as PMIX_REGEX, not PMIX_STRING");
    return decompress(blob.substr(1, stated), budget);
}

/// Turns "3:8-10,12", the inside of a bracket in PMIx's own notation, into "008-010,012".
void append_padded(std::string& out, std::string_view ranges) {
    constexpr std::int64_t max_width = 20;
    const std::string_view whole = ranges;
    const auto width = to_integer(take_until(ranges, ':'));
    if (!width || *width < 0 || *width > max_width || ranges.empty())
        throw InputError(fmt::format("{} is not a width, a colon and numbers", quote(whole)));
    while (!ranges.empty()) {
        const std::string_view number = ranges.substr(0, ranges.find_first_of(",-"));
        out += fmt::format("{:0>{}}", number, number.empty() ? 0 : *width);
        out += ranges.substr(number.size(), 1);
        ranges.remove_prefix(std::min(number.size() + 1, ranges.size()));
    }
}

/// Turns "n[2:1-3],login" into "n[01-03],login".
std::string from_native(std::string_view text) {
    std::string plain;
    for (std::size_t open = text.find('['); open != std::string_view::npos; open = text.find('[')) {
        plain += text.substr(0, open + 1);
        text.remove_prefix(open + 1);
        const std::string_view ranges = text.substr(0, text.find(']'));
        append_padded(plain, ranges);
        text.remove_prefix(ranges.size());
    }
    return plain += text;
}

/// PMIx 7's PMIX_REGEX2, which is plain or compressed text.
constexpr pmix_data_type_t regex2_type = 74;

std::string from_regex2(const pmix_value_t& value, Budget& budget) {
    struct Regex2 {
        const char* method;
        const char* bytes;
        std::size_t size;
    };
    const auto* regex = static_cast<const Regex2*>(value.data.ptr);
    if (!regex || !regex->method || !regex->bytes)
        throw InputError("is empty");
    const std::string_view method = regex->method;
    const std::string_view bytes{regex->bytes, regex->size};
    if (method == "compress")
        return decompress(bytes, budget);
    if (method != "raw")
        throw InputError(
            fmt::format("has the unknown encoding {}; pass it as plain text", quote(method)));
    return std::string{bytes.substr(0, bytes.find('\0'))};
}

/// Undoes each of the three forms that PMIx_generate_regex and PMIx_generate_ppn give.
std::string plain_list(const pmix_info_t& info, Budget& budget) {
    if (info.value.type == regex2_type)
        return from_regex2(info.value, budget);
    std::string_view text = read_regex(info);
    if (text.size() > limits::text_bytes)
        throw InputError(fmt::format("is longer than {} bytes", limits::text_bytes));
    if (text.starts_with("blob:"))
        return inflate(text, budget);
    text = trim(text.substr(0, text.find('\0')));
    if (text.starts_with("raw:"))
        return std::string{text.substr(4)};
    if (text.starts_with("pmix[") && text.ends_with(']'))
        return from_native(text.substr(5, text.size() - 6));
    return std::string{text};
}

/// "pmix[1-4]" looks like PMIx's notation, but is the host list of four nodes.
std::string plain_hosts(const pmix_info_t& info, Budget& budget) {
    const std::string_view text = info.value.type == PMIX_STRING ? trim(read_text(info)) : "";
    if (text.starts_with("pmix[") && text.find_first_not_of("0123456789,-", 5) == text.find(']'))
        return std::string{text};
    return plain_list(info, budget);
}

/// A list of numbers may be one number, in any type.
std::string plain_numbers(const pmix_info_t& info, Budget& budget) {
    if (info.value.type != PMIX_STRING && info.value.type != PMIX_REGEX &&
        info.value.type != regex2_type)
        return std::to_string(read_natural(info));
    std::string text = plain_list(info, budget);
    if (trim(text).empty())
        throw InputError("is empty");
    return text;
}

/// Open MPI's "n1:4" is host n1, which has room for four processes.
void drop_slot_count(std::string& name) {
    const std::size_t colon = name.find(':');
    if (colon != std::string::npos && colon > 0 && to_integer(name.substr(colon + 1)))
        name.erase(colon);
}

/// Each host once, as the cluster spells it. A name that the cluster lacks stays as it is.
std::vector<std::string> distinct_hosts(std::vector<std::string> written, const Cluster* cluster) {
    std::vector<std::string> names;
    std::unordered_set<std::string_view> seen;
    for (std::string& name : written) {
        if (const auto host = cluster ? cluster->resolve_host(name) : std::nullopt)
            name = cluster->location(*host).name;
        if (seen.insert(name).second)
            names.push_back(name);
    }
    return names;
}

/// Whether the mode bits give `user` this access, which is one of the S_I?OTH bits.
bool permits(const std::string& path, uid_t user, mode_t access) {
    constexpr int others_to_owner = 6;
    struct stat status {};
    return stat(path.c_str(), &status) == 0 &&
           (status.st_mode & (status.st_uid == user ? access << others_to_owner : access)) != 0;
}

bool is_open_to(std::string path, uid_t user) {
    if (user == geteuid())
        return true;
    bool open = permits(path, user, S_IROTH);
    while (open && !path.empty()) {
        path.erase(path.rfind('/'));
        open = permits(path + '/', user, S_IXOTH);
    }
    return open;
}

/// The server reads the file, and a refusal quotes it, so it must be one that the caller could
/// read anyway. It must also be a plain file with a size: a pipe would stall every other client.
std::string readable_path(const std::string& path, uid_t caller) {
    const Malloced<char> real{realpath(path.c_str(), nullptr), std::free};
    struct stat status {};
    if (!real || stat(real.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
        !is_open_to(real.get(), caller)) {
        throw InputError(fmt::format(
            "{} is not a plain file that the caller can read on the server's host", quote(path)));
    }
    if (status.st_size == 0)
        throw InputError(fmt::format("{} is empty", quote(path)));
    return real.get();
}

struct Repeated {
    std::int64_t number;
    std::int64_t times;
};

/// "4" or "4(x2)"
Repeated parse_repeated(std::string_view entry) {
    std::string_view rest = entry;
    const auto number = to_integer(take_until(rest, '('));
    std::optional<std::int64_t> times = 1;
    if (entry.find('(') != std::string_view::npos) {
        rest = trim(rest);
        const bool well_formed =
            (rest.starts_with('x') || rest.starts_with('X')) && rest.ends_with(')');
        times = well_formed ? to_integer(rest.substr(1, rest.size() - 2)) : std::nullopt;
    }
    if (!number || !times || *number < 1 || *number > limits::count || *times < 1) {
        throw InputError(
            fmt::format("{} is not a positive count such as 4 or 4(x2)", quote(entry)));
    }
    return {*number, *times};
}

} // namespace

std::vector<std::string> read_hosts(const pmix_info_t& info, Reading& reading) {
    std::vector<std::string> names = expand_hostlist(plain_hosts(info, reading.budget));
    reading.budget.spend(names.size());
    std::ranges::for_each(names, drop_slot_count);
    return distinct_hosts(std::move(names), reading.context.cluster);
}

std::vector<std::string> read_hostfile(const pmix_info_t& info, Reading& reading) {
    const std::string path{read_text(info)};
    const std::string text =
        read_file(readable_path(path, reading.context.caller), limits::text_bytes);
    std::vector<std::string> names;
    for (HostfileEntry& entry : parse_hostfile(text, path))
        names.push_back(std::move(entry.name));
    reading.budget.spend(std::max(names.size(), text.size() / bytes_per_entry));
    return distinct_hosts(std::move(names), reading.context.cluster);
}

std::vector<std::int64_t> read_cpu_counts(const pmix_info_t& info, Reading& reading) {
    const std::string text = plain_numbers(info, reading.budget);
    std::vector<std::int64_t> counts;
    for (const std::string_view entry : split(text, ',')) {
        const auto [number, times] = parse_repeated(entry);
        reading.budget.spend(times);
        counts.insert(counts.end(), times, number);
    }
    return counts;
}

std::vector<IdSet> read_cpu_lists(const pmix_info_t& info, Reading& reading) {
    const std::string text = plain_numbers(info, reading.budget);
    std::vector<IdSet> lists;
    for (const std::string_view entry : split(text, ';')) {
        lists.push_back(IdSet::parse(entry));
        if (lists.back().empty())
            throw InputError(fmt::format("entry {} names no CPU", lists.size()));
        reading.budget.spend(lists.back().ranges().size());
    }
    return lists;
}

} // namespace allot::attrs
