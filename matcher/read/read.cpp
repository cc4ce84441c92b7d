#include "matcher/read/read.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/topology.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace allot {
namespace {

namespace fs = std::filesystem;

Cluster cluster_of(Resource node) {
    if (node.name.empty())
        node.name = "node0";
    node.id = trailing_number(node.name);
    ClusterBuilder builder;
    builder.add(builder.add({.type = "cluster", .id = 0}), node);
    return builder.build();
}

/// Ordered so that n2 comes before n10.
std::vector<fs::path> xml_files_in(const std::string& folder) {
    std::vector<fs::path> files;
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure))
        if (lower_case(entry->path().extension().native()) == ".xml" &&
            !entry->path().filename().native().starts_with('.'))
            files.push_back(entry->path());
    if (failure)
        throw InputError(fmt::format("{}: {}", folder, failure.message()));
    if (files.empty())
        throw InputError(
            fmt::format("{}: the folder holds no .xml file and no slurm.conf", folder));
    std::ranges::sort(files, [](const fs::path& first, const fs::path& second) {
        return strverscmp(first.c_str(), second.c_str()) < 0;
    });
    return files;
}

Cluster read_folder(const std::string& folder) {
    ClusterBuilder builder;
    const ClusterBuilder::Handle root = builder.add({.type = "cluster", .id = 0});
    for (const fs::path& file : xml_files_in(folder)) {
        const std::string text = read_file(file);
        within(file.native(), [&] {
            Resource node = node_from_xml(text);
            const std::string described = node.name;
            // Flux names such files by rank, which is no name for a host.
            if (node.name.empty() || !to_integer(file.stem().native()))
                node.name = file.stem();
            // A copy of another host's file has that host's UUIDs.
            if (!same_host(described, node.name))
                node.gpus.clear();
            node.id = trailing_number(node.name);
            builder.add(root, node);
        });
    }
    return within(folder, [&] { return builder.build(); });
}

} // namespace

Description read_description(const std::string& path) {
    if (path.empty())
        return {within("this machine", [] { return cluster_of(this_node()); })};
    std::error_code ignored;
    if (const fs::path slurm_conf = fs::path(path) / "slurm.conf";
        fs::is_regular_file(slurm_conf, ignored))
        return read_description(slurm_conf);
    if (fs::is_directory(path, ignored))
        return {read_folder(path)};
    return parse_description(read_file(path), path);
}

Description parse_description(std::string_view text, const std::string& origin) {
    text = without_byte_order_mark(text);
    if (trim(text).starts_with('<'))
        return {within(origin, [&] { return cluster_of(node_from_xml(text)); })};
    if (is_folded_json(text))
        return {within(origin, [&] { return cluster_from_json(text); })};
    for (const auto read : {read_slurm_conf, read_jgf})
        if (std::optional<Description> description = read(text, origin))
            return std::move(*description);

    auto document = std::make_shared<const Document>(text, origin);
    const Value root = document->root();
    if (!root.is_map())
        root.refuse("expected a cluster file, hwloc XML, slurm.conf, JGF or R version 1");
    if (root.find("execution"))
        return read_r_version_1(root, origin);
    Description description = read_cluster_file(root, origin);
    description.policy = std::move(document);
    return description;
}

Cluster read_cluster(const std::string& path) {
    return read_description(path).cluster;
}

Cluster parse_cluster(std::string_view text, const std::string& origin) {
    return parse_description(text, origin).cluster;
}

} // namespace allot
