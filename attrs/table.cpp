#include "attrs/table.hpp"

#include "attrs/ignored.hpp"
#include "attrs/keys.hpp"
#include "attrs/lists.hpp"
#include "include/allot.h"
#include "matcher/text/suggest.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace allot::attrs {

/// Reads one info array into its level.
class ArrayReader {
public:
    Directive directive;
    Place place;
    Reading& reading;
    TopLevel& top;
    Level& level;

    const Attribute* current = nullptr;
    /// Put aside until the level's traits, which they inherit, are all known.
    std::vector<Infos> shapes;
    std::vector<Infos> groups;

    void read(Infos infos);

    /// An attribute may be repeated, but not with another value.
    template <class T>
    void give(Given<T>& field, T value) const {
        if (field && *field != value) {
            throw InputError(fmt::format(
                "contradicts {}{}", field.name == current->name ? "another " : "", field.name));
        }
        field.emplace(std::move(value));
        field.name = current->name;
    }

    /// For attributes whose repeats add up.
    template <class T>
    T& accumulate(Given<T>& field) const {
        field.name = current->name;
        return field ? *field : field.emplace();
    }

    void pass_over(const pmix_info_t& info) const;

private:
    void read_entry(const pmix_info_t& info);
    void check_use(const Attribute& attribute) const;
    void read_nested(std::string_view key, Place inner, const std::vector<Infos>& arrays,
                     std::vector<Level>& levels);
};

namespace {

/// Arrays under allot.slot or allot.nodes in any one array.
constexpr std::size_t max_nested_arrays = 10'000;
/// The answer and the log name each of them.
constexpr std::size_t max_ignored_keys = 1'000;
constexpr std::size_t max_properties = 100;

template <auto field, auto read>
void term(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.top.*field, read(info));
}

template <auto field, auto read>
void value(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.level.*field, read(info));
}

template <auto field, auto read>
void list(ArrayReader& reader, const pmix_info_t& info) {
    auto entries = read(info, reader.reading);
    if (entries.empty())
        throw InputError("is empty");
    reader.give(reader.level.*field, std::move(entries));
}

template <auto arrays>
void nested(ArrayReader& reader, const pmix_info_t& info) {
    if ((reader.*arrays).size() == max_nested_arrays)
        throw InputError(fmt::format("is repeated more than {} times", max_nested_arrays));
    (reader.*arrays).push_back(read_infos(info));
}

void exclude(ArrayReader& reader, const pmix_info_t& info) {
    const std::vector<std::string> names = read_hosts(info, reader.reading);
    std::vector<std::string>& excluded = reader.accumulate(reader.level.excluded);
    excluded.insert(excluded.end(), names.begin(), names.end());
}

void require(ArrayReader& reader, const pmix_info_t& info) {
    Constraint constraint = parse_constraint(read_text(info));
    reader.reading.budget.spend(constraint);
    reader.accumulate(reader.level.required).push_back(std::move(constraint));
}

/// An image is a property of nodes like any other.
void image(ArrayReader& reader, const pmix_info_t& info) {
    Constraint constraint{.op = Constraint::Op::properties, .values = {"image=" + read_name(info)}};
    reader.reading.budget.spend(constraint);
    reader.accumulate(reader.level.required).push_back(std::move(constraint));
}

void resource(ArrayReader& reader, const pmix_info_t& info) {
    std::vector<PoolDraw>& draws = reader.accumulate(reader.level.pools);
    const Cluster* cluster = reader.reading.context.cluster;
    for (const PoolAmount& wanted : parse_pool_amounts(read_text(info))) {
        const auto same = std::ranges::find(draws, wanted.type,
                                            [](const PoolDraw& draw) { return draw.wanted.type; });
        if (same == draws.end())
            draws.push_back(cluster ? draw_on(*cluster, wanted) : PoolDraw{wanted});
        else if (same->wanted != wanted)
            throw InputError(fmt::format("has two amounts of {}", quote(wanted.type)));
        if (draws.size() > max_types)
            throw InputError(fmt::format("names more than {} types", max_types));
    }
}

void property(ArrayReader& reader, const pmix_info_t& info) {
    const std::string edit = read_name(info);
    const bool removes = edit.starts_with('^');
    check_plain_property(edit.substr(removes ? 1 : 0));
    if (removes && edit.find('=') != std::string::npos)
        throw InputError("a property is removed by its name alone");
    std::vector<std::string>& edits = reader.accumulate(reader.top.properties);
    if (edits.size() == max_properties)
        throw InputError(fmt::format("is repeated more than {} times", max_properties));
    edits.push_back(edit);
}

void begin(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.top.begin, read_begin_time(info, reader.reading.context.now));
}

/// For a flag that asks for what allot always does.
void always(ArrayReader& reader, const pmix_info_t& info) {
    if (!read_flag(info))
        reader.pass_over(info);
}

/// The kinds are MPI 4.1's, such as "system" and "cuda:device".
void host_memory(ArrayReader&, const pmix_info_t& info) {
    const std::string kinds = lower_case(read_text(info));
    for (const std::string_view kind : split(kinds, ',')) {
        if (kind != "system" && kind != "mpi" && !kind.starts_with("mpi:") &&
            !kind.ends_with(":host")) {
            throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                          fmt::format("PMIX_MEM_ALLOC_KIND: {} is not the host's memory; ask for a "
                                      "GPU's memory with allot.gpu_requires",
                                      quote(kind)));
        }
    }
}

void fabric(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.level.fabric, true);
    ArrayReader{reader.directive, Place::fabric, reader.reading, reader.top, reader.level}.read(
        read_infos(info));
}

using namespace directives;

constexpr SetOf top{Place::request};
constexpr SetOf of_nodes{Place::request, Place::nodes};
constexpr SetOf of_slots{Place::request, Place::nodes, Place::slot};
constexpr SetOf of_fabric{Place::request, Place::nodes, Place::fabric};

#define STANDARD(macro) #macro, macro
#define OWN(key) key, key

// clang-format off
constexpr auto table = std::to_array<Attribute>({
    {STANDARD(PMIX_ALLOC_NUM_NODES), "count", counting, of_nodes,
        value<&Level::node_count, read_count>},
    {STANDARD(PMIX_ALLOC_NODE_LIST), "hosts", naming, of_nodes,
        list<&Level::nodes, read_hosts>},
    {STANDARD(PMIX_HOST), "hosts", naming, of_nodes,
        list<&Level::nodes, read_hosts>},
    {STANDARD(PMIX_HOSTFILE), "text", naming, of_nodes,
        list<&Level::nodes, read_hostfile>},
    {"PMIX_ALLOC_EXCLUDE", key_exclude, "hosts", asking, of_nodes, exclude},
    {OWN(ALLOT_REQUIRES), "text", asking, of_nodes, require},
    {"PMIX_ALLOC_IMAGE", "pmix.alloc.image", "name", asking, of_nodes, image},
    {OWN(ALLOT_EXCLUSIVE), "flag", asking, of_nodes,
        value<&Level::exclusive, read_flag>},

    {STANDARD(PMIX_ALLOC_NUM_CPUS), "number", counting, of_nodes,
        value<&Level::cpu_count, read_positive>},
    {STANDARD(PMIX_ALLOC_NUM_CPU_LIST), "list", counting, of_nodes,
        list<&Level::cpus_on_node, read_cpu_counts>},
    {STANDARD(PMIX_ALLOC_CPU_LIST), "list", counting, of_nodes,
        list<&Level::cpu_lists, read_cpu_lists>},
    {OWN(ALLOT_HWTHREADS), "flag", counting, of_nodes,
        value<&Level::hwthreads, read_flag>},

    {STANDARD(PMIX_NUM_SLOTS), "count", counting_slots, of_slots,
        value<&Level::slot_count, read_count>},
    {STANDARD(PMIX_CPUS_PER_PROC), "count", asking, of_slots,
        value<&Level::cpus_per_slot, read_count>},
    {STANDARD(PMIX_ALLOC_MEM_SIZE), "size", asking, of_slots,
        value<&Level::memory, read_memory>},
    {"PMIX_MEM_ALLOC_KIND", "pmix.alloc.mkind", "text", asking, of_slots, host_memory},
    {OWN(ALLOT_GPUS), "gpus", asking, of_slots,
        value<&Level::gpus, read_gpus>},
    {OWN(ALLOT_GPU_REQUIRES), "text", asking, of_slots,
        value<&Level::gpu_constraint, read_gpu_constraint>},
    {OWN(ALLOT_NICS), "number", asking, of_slots,
        value<&Level::nics, read_natural>},
    {OWN(ALLOT_STORAGE), "size", asking, of_slots,
        value<&Level::storage, read_size>},
    {STANDARD(PMIX_STORAGE_ACCESSIBILITY), "bits", asking, of_slots,
        value<&Level::reach, read_reach>},
    {STANDARD(PMIX_STORAGE_MEDIUM), "bits", asking, of_slots,
        value<&Level::media, read_media>},
    {OWN(ALLOT_RESOURCE), "text", asking, of_slots, resource},
    {OWN(ALLOT_LABEL), "name", counting_slots, of_slots,
        value<&Level::label, read_name>},

    {STANDARD(PMIX_ALLOC_FABRIC_TYPE), "name", asking, of_fabric,
        value<&Level::fabric_type, read_word>},
    {STANDARD(PMIX_ALLOC_BANDWIDTH), "real", asking, of_fabric,
        value<&Level::bandwidth, read_bandwidth>},
    {STANDARD(PMIX_ALLOC_FABRIC), "array", asking, of_nodes, fabric},

    {OWN(ALLOT_WITHIN), "name", asking, top, term<&TopLevel::within, read_type>},
    {OWN(ALLOT_SPREAD), "name", asking, top, term<&TopLevel::spread, read_type>},
    {OWN(ALLOT_NEAR), "name", asking, top, term<&TopLevel::near, read_type>},

    {"PMIX_ALLOC_RES_BLOCK", key_block, "name", counting, top, term<&TopLevel::block, read_name>},
    {"PMIX_ALLOC_NUM_BLOCKS", key_block_count, "number", counting, top,
        term<&TopLevel::block_count, read_positive>},
    {OWN(ALLOT_SLOT), "array", asking, of_nodes, nested<&ArrayReader::shapes>},
    {OWN(ALLOT_NODES), "array", asking, top, nested<&ArrayReader::groups>},
    {OWN(ALLOT_JOBSPEC), "text", asking, top, term<&TopLevel::jobspec, read_text>},

    {STANDARD(PMIX_ALLOC_TIME), "time", asking, top, term<&TopLevel::duration, read_seconds>},
    {"PMIX_ALLOC_WARN_TIMEOUT", key_warning, "time", asking, top,
        term<&TopLevel::warning, read_seconds>},
    {STANDARD(PMIX_ALLOC_QUEUE), "name", asking, top, term<&TopLevel::queue, read_name>},
    {STANDARD(PMIX_IMMEDIATE), "flag", every, top, term<&TopLevel::immediate, read_flag>},
    {STANDARD(PMIX_TIMEOUT), "time", every, top, term<&TopLevel::timeout, read_seconds>},
    {OWN(ALLOT_EPHEMERAL), "flag", asking, top, term<&TopLevel::ephemeral, read_flag>},
    {"PMIX_ALLOC_INHERITANCE", key_inheritance, "number", asking, top,
        term<&TopLevel::inheritance, read_inheritance>},
    {"PMIX_ALLOC_CHILD_SEP", "pmix.alloc.sep", "flag", asking, top, always},
    {"PMIX_ALLOC_WAIT_ALL_NODES", "pmix.alloc.waitall", "flag", asking, top, always},
    {"PMIX_ALLOC_NOSHELL", "pmix.alloc.noshell", "flag", asking, top, always},

    {"PMIX_ALLOC_BEGIN", key_begin, "date", asking, top, begin},
    {"PMIX_ALLOC_DEPENDENCY", key_dependency, "ids", asking, top,
        term<&TopLevel::after, read_dependencies>},
    {"PMIX_ALLOC_NOT_WAITING", key_not_waiting, "flag", asking, top,
        term<&TopLevel::no_wait, read_flag>},
    {OWN(ALLOT_WATCH), "flag", waiting, top, term<&TopLevel::watch, read_flag>},
    {OWN(ALLOT_PRIORITY), "number", asking, top, term<&TopLevel::priority, read_priority>},
    {"PMIX_ALLOC_PREEMPTIBLE", key_preemptible, "flag", {create}, top,
        term<&TopLevel::preemptible, read_flag>},
    {OWN(ALLOT_ELASTIC), "flag", asking, top, term<&TopLevel::elastic, read_flag>},
    {"PMIX_ALLOC_TARGET", key_target, "name", {create}, top, term<&TopLevel::target, read_name>},
    {"PMIX_ALLOC_SHARE", key_share, "flag", {create}, top, term<&TopLevel::share, read_flag>},

    {OWN(ALLOT_COMMAND), "text", {create, start_step}, top, term<&TopLevel::command, read_command>},
    {OWN(ALLOT_STEP), "number", {create, start_step, end_step}, top, term<&TopLevel::step, read_positive>},
    {OWN(ALLOT_RANKS), "list", {start_step, end_step}, top, term<&TopLevel::ranks, read_ids>},
    {STANDARD(PMIX_EXIT_CODE), "number", {end_step}, top, term<&TopLevel::exit_code, read_integer>},

    {STANDARD(PMIX_SESSION_ID), "number", existing, top, term<&TopLevel::session, read_natural>},
    {STANDARD(PMIX_ALLOC_REQ_ID), "name", every, top, term<&TopLevel::request_id, read_name>},
    {STANDARD(PMIX_ALLOC_ID), "name", existing, top, term<&TopLevel::allocation_id, read_id>},
    {"PMIX_ALLOC_LEND", key_lend, "time", {release}, top, term<&TopLevel::lend, read_seconds>},
    {OWN(ALLOT_KEY), "name", every, top, term<&TopLevel::operator_key, read_id>},
    {OWN(ALLOT_SERIAL), "number", every, top, term<&TopLevel::serial, read_positive>},
    {OWN(ALLOT_RECEIVED), "number", every, top, term<&TopLevel::received, read_positive>},
    {OWN(ALLOT_REASON), "name", {drain, end_step}, top, term<&TopLevel::reason, read_name>},
    {OWN(ALLOT_PROPERTY), "name", {set_properties}, top, property},
});

// clang-format on

#undef STANDARD
#undef OWN

std::string_view name_of(Place place) {
    constexpr std::array names{"the request", "allot.nodes", "allot.slot", "PMIX_ALLOC_FABRIC"};
    return names[static_cast<std::size_t>(place)];
}

} // namespace

void ArrayReader::read(Infos infos) {
    for (const pmix_info_t& info : infos)
        read_entry(info);
    read_nested("allot.slot", Place::slot, shapes, level.shapes);
    read_nested("allot.nodes", Place::nodes, groups, level.groups);
}

void ArrayReader::read_entry(const pmix_info_t& info) {
    const std::string_view key = key_of(info);
    current = std::ranges::find(table, key, &Attribute::key);
    const bool is_known = current != table.end();
    if (!(is_known && current->directives.contains(directive)) && is_harmless(key, directive))
        return pass_over(info);
    if (!is_known) {
        pass_over(info);
        top.unknown.emplace(key);
        return;
    }
    try {
        check_use(*current);
        current->read(*this, info);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", current->name, error.what()));
    }
}

void ArrayReader::pass_over(const pmix_info_t& info) const {
    const std::string_view key = key_of(info);
    if (is_required(info)) {
        throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                      fmt::format("{} is required but not supported{}", quote(key),
                                  suggestion(key, supported_attributes())));
    }
    top.ignored.emplace(key);
    if (top.ignored.size() > max_ignored_keys)
        throw InputError(fmt::format("more than {} of the keys are unknown", max_ignored_keys));
}

// No array may hold its own kind, which also bounds the nesting.
void ArrayReader::check_use(const Attribute& attribute) const {
    if (!attribute.directives.contains(directive)) {
        throw InputError(
            fmt::format("does not apply to the directive '{}'", allot::name_of(directive)));
    }
    if (!attribute.places.contains(place))
        throw InputError(fmt::format("does not belong inside {}", name_of(place)));
}

void ArrayReader::read_nested(std::string_view key, Place inner, const std::vector<Infos>& arrays,
                              std::vector<Level>& levels) {
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        Level& inside = levels.emplace_back(Level{static_cast<const Traits&>(level)});
        in_array(key, index, [&] {
            ArrayReader{directive, inner, reading, top, inside}.read(arrays[index]);
        });
    }
}

std::span<const Attribute> attribute_table() {
    return table;
}

Attributes read_attributes(Directive directive, Infos infos, Reading& reading) {
    Attributes attributes;
    ArrayReader{directive, Place::request, reading, attributes.top, attributes.level}.read(infos);
    return attributes;
}

} // namespace allot::attrs
