#include "tools/cli/remote/flags.hpp"

#include "attrs/begin_time.hpp"
#include "attrs/keys.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>

namespace allot::cli {
namespace {

struct Flag {
    const char* attribute; ///< as the server's reasons name it
    const char* key;
    std::string_view names;
    const char* value;
    const char* help;

    std::string long_name() const {
        std::string_view rest = names.substr(names.find("--"));
        return std::string(take_until(rest, ','));
    }
};

#define STANDARD(macro) #macro, macro
#define OWN(key) key, key

constexpr auto resource_flags = std::to_array<Flag>({
    {STANDARD(PMIX_ALLOC_NUM_NODES), "-N,--nodes", "N",
     "Nodes, or a range: 4-16. Whole, unless CPUs or slots are named"},
    {STANDARD(PMIX_NUM_SLOTS), "-n,--slots,--ntasks", "N", "Slots in all, one for each process"},
    {STANDARD(PMIX_CPUS_PER_PROC), "-c,--cpus-per-slot", "N",
     "CPUs for each slot; 4+ is at least 4"},
    {OWN(ALLOT_GPUS), "-g,--gpus-per-slot", "N",
     "GPUs for each slot: 2, a100:2, or a share such as 0.25"},
    {OWN(ALLOT_GPU_REQUIRES), "--gpu-requires", "TEXT", "A constraint on each GPU: 'memory>=40G'"},
    {OWN(ALLOT_NICS), "--nics", "N", "NICs for each slot, the nearest to its GPUs"},
    {STANDARD(PMIX_ALLOC_MEM_SIZE), "--mem", "SIZE",
     "Memory for each slot: 4G, a number of MiB, or all"},
    {OWN(ALLOT_STORAGE), "--storage", "SIZE", "Storage for each slot"},
    {STANDARD(PMIX_STORAGE_ACCESSIBILITY), "--storage-on", "PLACE",
     "node (default), rack or cluster"},
    {OWN(ALLOT_LABEL), "--label", "LABEL", "A name for the slots"},
    {STANDARD(PMIX_ALLOC_NUM_CPUS), "--cpus", "N", "CPUs in all"},
    {STANDARD(PMIX_ALLOC_CPU_LIST), "--cpu-list", "LIST",
     "These very CPUs on each node: '0-3;8,10'"},
    {STANDARD(PMIX_ALLOC_NODE_LIST), "-w,--nodelist", "HOSTS", "These nodes; with -N, any of them"},
    {"PMIX_ALLOC_EXCLUDE", key_exclude, "-x,--exclude", "HOSTS", "None of these nodes"},
    {OWN(ALLOT_REQUIRES), "--requires", "TEXT", "A node constraint: 'gpus=4 and not host:n3'"},
    {OWN(ALLOT_WITHIN), "--within", "TYPE", "All in one of these, such as rack or numa"},
    {OWN(ALLOT_SPREAD), "--spread", "TYPE", "Each node in a different one of these"},
    {OWN(ALLOT_NEAR), "--near", "TYPE", "As few of these as can be had now, such as switch"},
    {STANDARD(PMIX_ALLOC_FABRIC_TYPE), "--fabric", "TYPE", "A NIC of this type on each node"},
    {STANDARD(PMIX_ALLOC_QUEUE), "-q,--queue", "NAME", "A queue of the cluster file"},
    {STANDARD(PMIX_ALLOC_TIME), "-t,--time", "TIME",
     "For so long: 30 (minutes), 90s, 2h, 1:30:00, 2-12"},
});

constexpr auto order_flags = std::to_array<Flag>({
    {"PMIX_ALLOC_BEGIN", key_begin, "--begin", "TIME",
     "Not before: 16:00, 2031-05-17T08:30, now+1h"},
    {"PMIX_ALLOC_DEPENDENCY", key_dependency, "--after", "IDS",
     "Not before these allocations have been released"},
    {OWN(ALLOT_PRIORITY), "--priority", "N", "Higher is served first"},
});

constexpr auto part_flags = std::to_array<Flag>({
    {STANDARD(PMIX_ALLOC_NUM_NODES), "-N,--nodes", "N", "So many nodes"},
    {STANDARD(PMIX_ALLOC_NODE_LIST), "-w,--nodelist", "HOSTS", "These nodes, or a part of these"},
    {STANDARD(PMIX_NUM_SLOTS), "-n,--slots,--ntasks", "N", "So many slots"},
    {OWN(ALLOT_LABEL), "--label", "LABEL", "The slots with this label"},
    {STANDARD(PMIX_ALLOC_NUM_CPUS), "-c,--cpus", "N", "So many CPUs"},
    {STANDARD(PMIX_ALLOC_CPU_LIST), "--cpu-list", "LIST",
     "These very CPUs on each node: '0-3;8,10'"},
    {"PMIX_ALLOC_LEND", key_lend, "--lend", "TIME", "Only lend it, for so long: 90s, 10m"},
});

constexpr Flag timeout_flag{STANDARD(PMIX_TIMEOUT), "--timeout", "TIME",
                            "Wait at most so long: 90s, 10m"};

/// Attributes whose options are not in the tables.
constexpr auto other_names = std::to_array<std::pair<const char*, const char*>>({
    {ALLOT_ELASTIC, "--elastic"},
    {"PMIX_TIMEOUT", "--timeout"},
    {"PMIX_IMMEDIATE", "--immediate"},
    {"PMIX_ALLOC_REQ_ID", "--name"},
    {ALLOT_EXCLUSIVE, "--exclusive"},
    {ALLOT_HWTHREADS, "--hwthreads"},
    {ALLOT_SLOT, "--slot"},
    {ALLOT_JOBSPEC, "the jobspec"},
});

#undef STANDARD
#undef OWN

/// The keys of --slot.
constexpr auto shape_keys = std::to_array<std::pair<std::string_view, const char*>>({
    {"n", PMIX_NUM_SLOTS},
    {"c", PMIX_CPUS_PER_PROC},
    {"g", ALLOT_GPUS},
    {"nics", ALLOT_NICS},
    {"mem", PMIX_ALLOC_MEM_SIZE},
    {"storage", ALLOT_STORAGE},
    {"label", ALLOT_LABEL},
});

InfoArray shape_of(const std::string& text) {
    InfoArray shape;
    for (std::string_view entry : split(text, ',')) {
        const bool is_count = shape.empty() && entry.find('=') == std::string_view::npos;
        const std::string key = is_count ? "n" : lower_case(take_until(entry, '='));
        const auto* known =
            std::ranges::find_if(shape_keys, [&](const auto& pair) { return pair.first == key; });
        if (known == shape_keys.end())
            throw InputError(
                fmt::format("--slot {}: {} is not one of n, c, g, nics, mem, storage and "
                            "label; write, say, 4,c=1,g=1",
                            quote(text), quote(key)));
        shape.add(known->second, trim(entry));
    }
    return shape;
}

/// Times are read here: a bare -t is minutes, as for Slurm and Flux, and a time of day is the
/// user's.
Info attribute_of(const std::string& key, const std::string& value) try {
    if (key == PMIX_ALLOC_TIME)
        return {key, parse_duration_in(BareNumber::minutes, value)};
    if (key == key_begin)
        return {key, parse_begin_time(value, static_cast<double>(std::time(nullptr)))};
    return {key, value};
} catch (const InputError& error) {
    const char* option = key == key_begin ? "--begin" : "--time";
    throw InputError(fmt::format("{}: {}", option, error.what()));
}

void warn_of_no_memory(Infos attributes) {
    for (const pmix_info_t& info : attributes) {
        if (key_of(info) == ALLOT_SLOT)
            warn_of_no_memory(read_infos(info));
        if (key_of(info) != PMIX_ALLOC_MEM_SIZE)
            continue;
        const std::string_view size = trim(read_text(info));
        if (to_number(size.substr(0, size.find_first_not_of("0123456789."))) == 0)
            fmt::print(stderr, "warning: --mem 0 holds no memory; for all of it, as in Slurm, "
                               "use --mem all\n");
    }
}

std::vector<Option> options_for(std::span<const Flag> flags,
                                std::map<std::string, std::optional<std::string>>& values) {
    std::vector<Option> options;
    for (const Flag& flag : flags)
        options.push_back({std::string(flag.names), flag.value, flag.help, &values[flag.key]});
    return options;
}

} // namespace

std::vector<Option> RequestFlags::resource_options(const std::string& jobspec) {
    std::vector<Option> options = options_for(resource_flags, values_);
    options.insert(
        options.end(),
        {{"-s,--slot", "SHAPE",
          "Slots of one shape, on each node if -N: 4,c=1,g=1,mem=8G,label=gpu. Repeatable",
          &slots_},
         {"--exclusive", "", "Hold the nodes whole, even with slots", &switches_[ALLOT_EXCLUSIVE]},
         {"--hwthreads", "", "Count hardware threads, not cores", &switches_[ALLOT_HWTHREADS]},
         {jobspec, jobspec.starts_with('-') ? "FILE" : "",
          "A file that holds the request instead; - is standard input", &jobspec_}});
    return options;
}

std::vector<Option> RequestFlags::order_options() {
    return options_for(order_flags, values_);
}

std::vector<Option> RequestFlags::yield_options() {
    return {{"--preemptible", "", "Let a request of higher priority take it back",
             &switches_[key_preemptible]},
            {"--elastic", "", "With a range of nodes: shrink to its minimum when others wait",
             &switches_[ALLOT_ELASTIC]}};
}

std::vector<Option> RequestFlags::part_options() {
    return options_for(part_flags, values_);
}

std::vector<Option> RequestFlags::wait_options() {
    std::vector<Option> options = options_for({&timeout_flag, 1}, values_);
    options.push_back({"-I,--immediate", "", "Fail rather than wait", &switches_[PMIX_IMMEDIATE]});
    return options;
}

InfoArray RequestFlags::attributes() const {
    InfoArray attributes;
    for (const auto& [key, value] : values_)
        if (value)
            attributes.add(attribute_of(key, *value));
    for (const auto& [key, is_on] : switches_)
        if (is_on)
            attributes.add(key, true);
    for (const std::string& slot : slots_)
        attributes.add(ALLOT_SLOT, shape_of(slot));
    warn_of_no_memory(attributes);
    if (jobspec_)
        attributes.add(ALLOT_JOBSPEC, read_file(*jobspec_ == "-" ? "/dev/stdin" : *jobspec_));
    return attributes;
}

std::string in_terms_of_flags(std::string_view reason) {
    std::string text(reason);
    for (const std::span<const Flag> flags :
         {std::span<const Flag>(resource_flags), {order_flags}, {part_flags}})
        for (const Flag& flag : flags)
            boost::replace_all(text, flag.attribute, flag.long_name());
    for (const auto& [attribute, name] : other_names)
        boost::replace_all(text, attribute, name);
    return text;
}

} // namespace allot::cli
