#include "attrs/request.hpp"
#include "attrs/table.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"
#include "test/fuzz/targets.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace allot::fuzz {
namespace {

constexpr char first_key = '0';

/// All but the hostfile, which would open any file, and one that allot does not know.
const std::vector<std::string_view>& keys() {
    static const std::vector<std::string_view> all = [] {
        std::vector<std::string_view> supported = attrs::supported_attributes();
        std::erase(supported, PMIX_HOSTFILE);
        supported.emplace_back("unknown");
        return supported;
    }();
    return all;
}

/// Types that point nowhere, so that any bytes make a value that a client could send.
constexpr std::array<pmix_data_type_t, 16> plain_types{
    PMIX_UNDEF, PMIX_BYTE,   PMIX_SIZE,  PMIX_INT,    PMIX_INT8,   PMIX_INT16,
    PMIX_INT64, PMIX_UINT,   PMIX_UINT8, PMIX_UINT16, PMIX_UINT32, PMIX_UINT64,
    PMIX_FLOAT, PMIX_DOUBLE, PMIX_TIME,  PMIX_STATUS};

Info info_of(std::string_view key, char type, std::string_view text) {
    pmix_value_t value{};
    switch (type) {
    case 's':
        return {key, text};
    case 'S':
        return Info{key, text}.required();
    case 'i':
        return {key, to_integer(text).value_or(1)};
    case 'b':
        return {key, !text.empty()};
    case 'n': // a null pointer
        value.type = text.empty() ? PMIX_STRING : PMIX_DATA_ARRAY;
        return {key, value};
    case 'r': {
        const auto bytes = std::make_shared<std::vector<char>>(text.begin(), text.end());
        value.type = PMIX_REGEX;
        value.data.bo = {bytes->data(), bytes->size()};
        return {key, value, bytes};
    }
    default:
        value.type = plain_types[static_cast<unsigned char>(type) % plain_types.size()];
        std::memcpy(&value.data, text.data(), std::min(text.size(), sizeof value.data.uint64));
        return {key, value};
    }
}

/// The type '{' opens an array, and a line too short for an attribute closes it.
InfoArray take_array(std::string_view& rest, int depth) {
    InfoArray array;
    for (std::string_view line = take_line(rest); line.size() >= 2; line = take_line(rest)) {
        const auto index = static_cast<unsigned char>(line[0] - first_key);
        const std::string_view key = keys()[index % keys().size()];
        if (line[1] == '{' && depth < limits::nesting)
            array.add(key, take_array(rest, depth + 1));
        else
            array.add(info_of(key, line[1], line.substr(2)));
    }
    return array;
}

std::string line(std::string_view key, const std::string& typed_value) {
    const auto index = std::ranges::find(keys(), key) - keys().begin();
    return static_cast<char>(first_key + index) + typed_value + '\n';
}

std::string directive(pmix_alloc_directive_t number) {
    return {static_cast<char>(number)};
}

} // namespace

void read_info_array(std::string_view input) {
    if (input.empty())
        return;
    const auto number = static_cast<pmix_alloc_directive_t>(input.front());
    input.remove_prefix(1);
    const InfoArray array = take_array(input, 0);
    request_id_of(array);
    parse_request(number, array, {unknown_user});
}

std::vector<std::string> info_array_seeds() {
    const std::string create = directive(PMIX_ALLOC_NEW);
    const std::string slot = line("allot.slot", "{") + line(PMIX_NUM_SLOTS, "i4") +
                             line(PMIX_CPUS_PER_PROC, "s1+") + line("allot.gpus", "i1") +
                             line("allot.label", "sa") + "}\n";
    return {
        create + line(PMIX_ALLOC_NUM_NODES, "i3") + line(PMIX_ALLOC_NUM_CPUS, "S8") +
            line(PMIX_ALLOC_MEM_SIZE, "s1.5 GB") + line("allot.storage", "i64") +
            line(PMIX_ALLOC_TIME, "s1:00") + line("allot.requires", "sgpus=4"),
        create + line(PMIX_ALLOC_NODE_LIST, "rpmix[n[2:1-2]]") +
            line(PMIX_ALLOC_CPU_LIST, "s0-3;8,10") + line(PMIX_IMMEDIATE, "b1"),
        create + line("allot.nodes", "{") + line(PMIX_ALLOC_NUM_NODES, "i2") + slot + "}\n",
        create + line("allot.jobspec", "sresources: [{type: core, count: 1}]"),
        create + line(PMIX_ALLOC_NUM_NODES, "s4-16") + line("allot.elastic", "b1") +
            line("allot.gpus", "sa100:0.5") + line("allot.gpu_requires", "smemory>=40G") +
            line(PMIX_ALLOC_MEM_SIZE, "sall"),
        create + line("pmix.alloc.blk", "sgpu") + line("pmix.alloc.nblks", "i2") +
            line("pmix.alloc.begin", "s2031-05-17T08:30Z") +
            line("pmix.alloc.depend", "safterok:1:2"),
        directive(PMIX_ALLOC_EXTEND) + line(PMIX_ALLOC_NUM_CPU_LIST, "s4(x2),2"),
        directive(PMIX_ALLOC_RELEASE) + line(PMIX_ALLOC_ID, "s17") +
            line(PMIX_ALLOC_NODE_LIST, "sa,b"),
    };
}

} // namespace allot::fuzz
