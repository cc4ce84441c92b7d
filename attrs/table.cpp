#include "attrs/table.hpp"

#include "attrs/keys.hpp"
#include "attrs/lists.hpp"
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

private:
    void read_entry(const pmix_info_t& info);
    void check_use(const Attribute& attribute) const;
    void read_nested(std::string_view key, Place inner, const std::vector<Infos>& arrays,
                     std::vector<Level>& levels);
};

namespace {

/// Arrays under allot.slot or allot.nodes in any one array.
constexpr std::size_t max_nested_arrays = 10'000;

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

void fabric(ArrayReader& reader, const pmix_info_t& info) {
    reader.give(reader.level.fabric, true);
    ArrayReader{reader.directive, Place::fabric, reader.reading, reader.top, reader.level}.read(
        read_infos(info));
}

using enum Directive;
constexpr SetOf every{create, extend, release, reacquire, cancel, drain, undrain};
constexpr SetOf existing{extend, release, reacquire, cancel};
constexpr SetOf asking{create, extend};
constexpr SetOf counting{create, extend, release, reacquire};
constexpr SetOf naming{create, extend, release, reacquire, drain, undrain};

constexpr SetOf top{Place::request};
constexpr SetOf of_nodes{Place::request, Place::nodes};
constexpr SetOf of_slots{Place::request, Place::nodes, Place::slot};
constexpr SetOf of_fabric{Place::request, Place::nodes, Place::fabric};

#define STANDARD(macro) #macro, macro
#define OWN(key) key, key

// clang-format off
constexpr auto table = std::to_array<Attribute>({
    {STANDARD(PMIX_ALLOC_NUM_NODES), "number", counting, of_nodes,
        value<&Level::node_count, read_positive>},
    {STANDARD(PMIX_ALLOC_NODE_LIST), "hosts", naming, of_nodes,
        list<&Level::nodes, read_hosts>},
    {STANDARD(PMIX_HOST), "hosts", naming, of_nodes,
        list<&Level::nodes, read_hosts>},
    {STANDARD(PMIX_HOSTFILE), "text", naming, of_nodes,
        list<&Level::nodes, read_hostfile>},
    {"PMIX_ALLOC_EXCLUDE", key_exclude, "hosts", asking, of_nodes, exclude},
    {OWN("allot.requires"), "text", asking, of_nodes, require},
    {OWN("allot.exclusive"), "flag", asking, of_nodes,
        value<&Level::exclusive, read_flag>},

    {STANDARD(PMIX_ALLOC_NUM_CPUS), "number", counting, of_nodes,
        value<&Level::cpu_count, read_positive>},
    {STANDARD(PMIX_ALLOC_NUM_CPU_LIST), "list", counting, of_nodes,
        list<&Level::cpus_on_node, read_cpu_counts>},
    {STANDARD(PMIX_ALLOC_CPU_LIST), "list", counting, of_nodes,
        list<&Level::cpu_lists, read_cpu_lists>},
    {OWN("allot.hwthreads"), "flag", counting, of_nodes,
        value<&Level::hwthreads, read_flag>},

    {STANDARD(PMIX_NUM_SLOTS), "count", counting, of_slots,
        value<&Level::slot_count, read_count>},
    {STANDARD(PMIX_CPUS_PER_PROC), "count", asking, of_slots,
        value<&Level::cpus_per_slot, read_count>},
    {STANDARD(PMIX_ALLOC_MEM_SIZE), "size", asking, of_slots,
        value<&Level::memory, read_size>},
    {OWN("allot.gpus"), "number", asking, of_slots,
        value<&Level::gpus, read_natural>},
    {OWN("allot.storage"), "size", asking, of_slots,
        value<&Level::storage, read_size>},
    {STANDARD(PMIX_STORAGE_ACCESSIBILITY), "bits", asking, of_slots,
        value<&Level::reach, read_reach>},
    {STANDARD(PMIX_STORAGE_MEDIUM), "bits", asking, of_slots,
        value<&Level::media, read_media>},
    {OWN("allot.label"), "name", counting, of_slots,
        value<&Level::label, read_name>},

    {STANDARD(PMIX_ALLOC_FABRIC_TYPE), "name", asking, of_fabric,
        value<&Level::fabric_type, read_word>},
    {STANDARD(PMIX_ALLOC_BANDWIDTH), "real", asking, of_fabric,
        value<&Level::bandwidth, read_bandwidth>},
    {STANDARD(PMIX_ALLOC_FABRIC), "array", asking, of_nodes, fabric},

    {OWN("allot.slot"), "array", asking, of_nodes, nested<&ArrayReader::shapes>},
    {OWN("allot.nodes"), "array", asking, top, nested<&ArrayReader::groups>},
    {OWN("allot.jobspec"), "text", asking, top, term<&TopLevel::jobspec, read_text>},

    {STANDARD(PMIX_ALLOC_TIME), "time", asking, top, term<&TopLevel::duration, read_seconds>},
    {"PMIX_ALLOC_WARN_TIMEOUT", key_warning, "time", asking, top,
        term<&TopLevel::warning, read_seconds>},
    {STANDARD(PMIX_ALLOC_QUEUE), "name", asking, top, term<&TopLevel::queue, read_name>},
    {STANDARD(PMIX_IMMEDIATE), "flag", every, top, term<&TopLevel::immediate, read_flag>},
    {STANDARD(PMIX_TIMEOUT), "time", every, top, term<&TopLevel::timeout, read_seconds>},
    {OWN("allot.ephemeral"), "flag", asking, top, term<&TopLevel::ephemeral, read_flag>},

    {STANDARD(PMIX_ALLOC_REQ_ID), "name", every, top, term<&TopLevel::request_id, read_name>},
    {STANDARD(PMIX_ALLOC_ID), "name", existing, top, term<&TopLevel::allocation_id, read_id>},
    {"PMIX_ALLOC_LEND", key_lend, "time", {release}, top, term<&TopLevel::lend, read_seconds>},
    {OWN("allot.key"), "name", every, top, term<&TopLevel::operator_key, read_id>},
    {OWN("allot.reason"), "name", {drain}, top, term<&TopLevel::reason, read_name>},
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
    if (current == table.end()) {
        if (is_required(info)) {
            throw Refusal(PMIX_ERR_NOT_SUPPORTED,
                          fmt::format("{} is required but not supported{}", quote(key),
                                      suggestion(key, supported_attributes())));
        }
        return;
    }
    try {
        check_use(*current);
        current->read(*this, info);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", current->name, error.what()));
    }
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
        within(key, index, [&] {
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
