// JGF spells out every core, so it is read as a stream: a DOM would be many times the cluster.

#include "matcher/graph/builder.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/jgf_subsystems.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/format.h>

namespace allot {
namespace {

/// What an object or array means, which follows from the way to it.
enum class Section {
    outside,
    top,
    graph,
    vertices,
    vertex,
    metadata,
    properties,
    paths,
    edges,
    edge,
    edge_metadata,
    relation,
    ignored,
};

struct Step {
    Section from;
    std::string_view key; ///< empty in an array
    Section to;
};

constexpr Step steps[] = {
    {Section::outside, "", Section::top},
    {Section::top, "scheduling", Section::top},
    {Section::top, "graph", Section::graph},
    {Section::graph, "nodes", Section::vertices},
    {Section::vertices, "", Section::vertex},
    {Section::vertex, "metadata", Section::metadata},
    {Section::metadata, "properties", Section::properties},
    {Section::metadata, "paths", Section::paths},
    {Section::graph, "edges", Section::edges},
    {Section::edges, "", Section::edge},
    {Section::edge, "metadata", Section::edge_metadata},
    {Section::edge_metadata, "name", Section::relation},
};

struct JgfVertex {
    std::string key; ///< what edges call it
    Resource resource{.size = 1};
    std::string basename;
    std::string path;
    bool has_paths = false;
};

struct JgfEdge {
    std::string source;
    std::string target;
    bool contains = true;
    std::optional<std::pair<std::string, std::string>> other; ///< subsystem and relation
    std::size_t index = 0;
};

std::int64_t whole_number(std::string_view text, std::int64_t min) {
    const std::optional<std::int64_t> number = to_whole_number(text);
    if (!number || *number < min || *number > limits::id)
        throw InputError(
            fmt::format("expected a whole number from {} to 2^53, not {}", min, quote(text)));
    return *number;
}

bool says_down(std::string_view text) {
    const std::string status = lower_case(trim(text));
    if (status != "0" && status != "up" && status != "1" && status != "down")
        throw InputError(fmt::format("expected 0, 1, 'up' or 'down', not {}", quote(text)));
    return status == "1" || status == "down";
}

struct Field {
    std::string_view key;
    void (*set)(JgfVertex& vertex, std::string_view text);
};

constexpr Field metadata_fields[] = {
    {"type", [](JgfVertex& v, std::string_view text) { v.resource.type = canonical_type(text); }},
    {"name", [](JgfVertex& v, std::string_view text) { v.resource.name = text; }},
    {"basename", [](JgfVertex& v, std::string_view text) { v.basename = text; }},
    {"id", [](JgfVertex& v, std::string_view text) { v.resource.id = whole_number(text, -1); }},
    {"rank", [](JgfVertex& v, std::string_view text) { v.resource.rank = whole_number(text, -1); }},
    {"unit", [](JgfVertex& v, std::string_view text) { v.resource.unit = text; }},
    {"size", [](JgfVertex& v, std::string_view text) { v.resource.size = whole_number(text, 0); }},
    {"status", [](JgfVertex& v, std::string_view text) { v.resource.down = says_down(text); }},
};

const Field* metadata_field(std::string_view key) {
    const Field* field = std::ranges::find(metadata_fields, key, &Field::key);
    return field == std::end(metadata_fields) ? nullptr : field;
}

void complete_name(JgfVertex& vertex) {
    Resource& resource = vertex.resource;
    if (resource.name.empty())
        resource.name = vertex.path.substr(vertex.path.rfind('/') + 1);
    if (resource.name.empty())
        resource.name = (vertex.basename.empty() ? resource.type : vertex.basename) +
                        (resource.id < 0 ? vertex.key : std::to_string(resource.id));
    if (resource.id < 0)
        resource.id = trailing_number(resource.name);
}

/// False if the size overflows.
bool complete_size(Resource& resource) {
    if (resource.unit.empty() && (resource.type == "memory" || resource.type == "ssd"))
        resource.unit = "GiB";
    if (resource.unit.empty() && resource.size > 1)
        resource.unit = "units";
    const Amount unit_size = resource.unit.empty() ? 0 : bytes_in_unit(resource.unit).value_or(1);
    return !__builtin_mul_overflow(resource.size, unit_size, &resource.size);
}

class JgfReader final : public Json::json_sax_t {
public:
    explicit JgfReader(const std::string& origin) : origin_(origin) {}

    std::optional<Description> read(std::string_view text) {
        constexpr std::size_t usual_vertex_bytes = 200;
        handles_.reserve(text.size() / usual_vertex_bytes);
        try {
            Json::sax_parse(text, this);
        } catch (const InputError& error) {
            throw InputError(fmt::format("{}: {}: {}", origin_, place(), error.what()));
        }
        if (!has_graph_)
            return std::nullopt;
        if (!syntax_error_.empty())
            throw InputError(fmt::format("{}: {}", origin_, syntax_error_));
        Description description{within(origin_, [this] { return build(); })};
        if (is_in_r_)
            complete_from_r(text, origin_, builder_, hosts_, description);
        subsystems_.add_to(description, hosts_, builder_, origin_);
        return description;
    }

    /// Null is as good as absent, but an unknown size must not pass for the default of 1.
    bool null() override {
        return section() == Section::properties || levels_.back().key == "size" ? scalar("")
                                                                                : next();
    }
    bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return scalar(std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return scalar(std::to_string(value)); }
    bool number_float(number_float_t, const string_t& text) override { return scalar(text); }
    bool string(string_t& text) override { return scalar(text); }
    bool binary(binary_t&) override { return false; }
    bool start_object(std::size_t) override { return enter(false); }
    bool start_array(std::size_t) override { return enter(true); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& text) override {
        levels_.back().key = text;
        is_in_r_ |= section() == Section::top && text == "execution";
        if (section() == Section::paths && text != "containment")
            subsystems_.note(text);
        return true;
    }

    bool parse_error(std::size_t, const std::string&,
                     const nlohmann::json::exception& error) override {
        const std::string_view message = error.what();
        syntax_error_ = message.substr(message.find("] ") + 2, 300);
        return false;
    }

private:
    struct Level {
        Section section = Section::outside;
        bool is_array = false;
        std::string key;
        std::size_t index = 0;
    };

    Section section() const { return levels_.back().section; }

    bool next() {
        ++levels_.back().index;
        return true;
    }

    std::string place() const {
        std::string text;
        for (const Level& level : std::span(levels_).subspan(1))
            text += level.is_array ? fmt::format("[{}]", level.index) : "." + level.key;
        return text.substr(1, 200);
    }

    bool enter(bool is_array) {
        const Level& outer = levels_.back();
        if (levels_.size() > limits::nesting)
            throw InputError(fmt::format("nested more than {} deep", limits::nesting));
        if (outer.section == Section::properties ||
            (outer.section == Section::metadata && metadata_field(outer.key)))
            throw InputError("expected a single value");
        const Step* step = std::ranges::find_if(steps, [&](const Step& row) {
            return row.from == outer.section && row.key == outer.key;
        });
        const Section inner = step == std::end(steps) ? Section::ignored : step->to;
        if (!is_array && (inner == Section::vertices || inner == Section::edges))
            throw InputError("expected an array");

        has_graph_ |= inner == Section::graph;
        if (inner == Section::relation)
            edge_.contains = false;
        levels_.push_back({inner, is_array});
        return true;
    }

    bool leave() {
        const Section left = section();
        levels_.pop_back();
        if (left == Section::vertex)
            add_vertex(std::exchange(vertex_, {}));
        if (left == Section::edge)
            add_edge(std::exchange(edge_, {}));
        return next();
    }

    bool scalar(std::string_view text) {
        const std::string_view key = levels_.back().key;
        if (section() == Section::vertices || section() == Section::edges)
            throw InputError("expected an object");
        if (section() >= Section::vertex && section() <= Section::paths)
            set_in_vertex(key, text);
        else
            set_in_edge(key, text);
        return next();
    }

    void set_in_vertex(std::string_view key, std::string_view text) {
        if (section() == Section::vertex && key == "id") {
            vertex_.key = text;
        } else if (section() == Section::metadata) {
            if (const Field* field = metadata_field(key))
                field->set(vertex_, trim(text));
        } else if (section() == Section::properties) {
            const std::string_view equals = key.empty() || text.empty() ? "" : "=";
            vertex_.resource.properties.push_back(fmt::format("{}{}{}", key, equals, text));
        } else if (section() == Section::paths) {
            vertex_.has_paths = true;
            if (key == "containment")
                vertex_.path = text;
        }
    }

    void set_in_edge(std::string_view key, std::string_view text) {
        if (section() == Section::edge && key == "source")
            edge_.source = text;
        else if (section() == Section::edge && key == "target")
            edge_.target = text;
        else if (section() == Section::edge_metadata && key == "subsystem")
            set_subsystem(text);
        else if (section() == Section::relation && key == "containment")
            edge_.contains = text == "contains"; // Older files also have an edge back, named "in".
        else if (section() == Section::relation)
            edge_.other.emplace(key, text);
    }

    void set_subsystem(std::string_view name) {
        edge_.contains = name == "containment";
        if (!edge_.contains && !edge_.other)
            edge_.other.emplace(name, "");
    }

    void add_vertex(JgfVertex vertex) {
        if (vertex.key.empty())
            throw InputError("a vertex needs an 'id'");
        if (vertex.resource.type.empty())
            throw InputError("a vertex needs a 'type' in its 'metadata'");
        const auto [entry, is_new] = handles_.try_emplace(vertex.key);
        if (!is_new)
            throw InputError(fmt::format("an earlier vertex has the id {}", quote(vertex.key)));
        complete_name(vertex);
        const bool fits = complete_size(vertex.resource);
        if (vertex.has_paths && vertex.path.empty()) // It lies in other subsystems only.
            return subsystems_.add_outsider(vertex.key, fits ? vertex.resource : Resource{});
        if (!fits)
            throw InputError("its size is 2^63 bytes or more");
        entry->second = builder_.add(vertex.resource);
        if (is_host_type(vertex.resource.type))
            hosts_.emplace(vertex.resource.name, *entry->second);
    }

    void add_edge(JgfEdge edge) {
        if (edge.source.empty() || edge.target.empty())
            throw InputError("an edge needs a 'source' and a 'target'");
        edge.index = levels_.back().index;
        if (edge.other)
            subsystems_.add_edge(edge.source, edge.target, edge.other->first, edge.other->second);
        if (edge.contains && !connect(edge))
            early_edges_.push_back(std::move(edge));
    }

    /// False if an end is not known yet.
    bool connect(const JgfEdge& edge) {
        const auto source = handles_.find(edge.source);
        const auto target = handles_.find(edge.target);
        if (source == handles_.end() || target == handles_.end())
            return false;
        if (source->second && target->second)
            builder_.contain(*source->second, *target->second);
        return true;
    }

    Cluster build() {
        for (const JgfEdge& edge : early_edges_)
            within(fmt::format("graph.edges[{}]", edge.index), [&] {
                if (!connect(edge))
                    throw InputError(fmt::format(
                        "no vertex has the id {}",
                        quote(handles_.contains(edge.source) ? edge.target : edge.source)));
            });
        subsystems_.find_ends(handles_, hosts_, builder_);
        return builder_.build();
    }

    const std::string& origin_;
    ClusterBuilder builder_;
    JgfHandles handles_;
    std::vector<JgfEdge> early_edges_;
    std::vector<Level> levels_{1};
    JgfVertex vertex_;
    JgfEdge edge_;
    HostHandles hosts_;
    JgfSubsystems subsystems_;
    bool has_graph_ = false;
    bool is_in_r_ = false;
    std::string syntax_error_;
};

} // namespace

std::optional<Description> read_jgf(std::string_view text, const std::string& origin) {
    return JgfReader(origin).read(text);
}

} // namespace allot
