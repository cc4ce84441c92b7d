#include "matcher/graph/resource.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <iterator>

namespace allot {

std::string Resource::full_name() const {
    if (!name.empty())
        return name;
    return id < 0 ? type : type + std::to_string(id);
}

std::vector<Resource*> all_in(Resource& root) {
    std::vector<Resource*> all{&root};
    for (Resource& child : root.contents)
        std::ranges::copy(all_in(child), std::back_inserter(all));
    return all;
}

std::vector<Resource*> all_of_type(Resource& root, std::string_view type) {
    std::vector<Resource*> all = all_in(root);
    std::erase_if(all, [&](const Resource* resource) { return resource->type != type; });
    return all;
}

std::string as_word(std::string_view text) {
    std::string word;
    for (; !text.empty(); text.remove_prefix(1)) {
        const auto c = static_cast<unsigned char>(text.front());
        if (text.starts_with("(R)") || text.starts_with("(TM)"))
            text.remove_prefix(text.find(')'));
        else if (c < 128 && (std::isalnum(c) || c == '.' || c == '_'))
            word += static_cast<char>(c);
        else if (!word.empty() && !word.ends_with('-'))
            word += '-';
    }
    return word.substr(0, word.find_last_not_of('-') + 1);
}

std::int64_t trailing_number(std::string_view name) {
    name.remove_prefix(name.find_last_not_of("0123456789") + 1);
    std::int64_t number = -1;
    std::from_chars(name.data(), name.data() + name.size(), number);
    return number;
}

void add_defaults(Properties& properties, const Properties& defaults) {
    std::ranges::sort(properties);
    const Properties given = properties;
    for (const std::string& property : defaults)
        if (!has_property(given, std::string_view(property).substr(0, property.find('='))))
            properties.push_back(property);
    std::ranges::sort(properties);
    properties.erase(std::unique(properties.begin(), properties.end()), properties.end());
}

std::string memory_property(Amount bytes) {
    if (bytes % gibibyte == 0)
        return fmt::format("memory={}GiB", bytes / gibibyte);
    if (bytes % mebibyte == 0)
        return fmt::format("memory={}MiB", bytes / mebibyte);
    return fmt::format("memory={}B", bytes);
}

Properties hardware_properties(const Layout& layout, std::span<const Type> types) {
    Properties found;
    int cores = 0;
    int gpus = 0;
    Amount memory = 0;
    for (const Part& part : layout.parts) {
        // A total that would overflow is refused once the cluster is whole.
        if (types[part.type].name == "memory" && bytes_in_unit(types[part.type].unit))
            memory += std::min(part.size, std::numeric_limits<Amount>::max() - memory);
        cores += types[part.type].name == "core";
        if (types[part.type].name != "gpu")
            continue;
        ++gpus;
        for (const std::string& property : part.properties)
            if (property.starts_with("vendor=") || property.starts_with("model=") ||
                property.starts_with("memory="))
                found.push_back("gpu_" + property);
    }
    Properties properties{"cores=" + std::to_string(cores), "gpus=" + std::to_string(gpus)};
    if (memory > 0)
        properties.push_back(memory_property(memory));
    add_defaults(properties, found);
    return properties;
}

} // namespace allot
