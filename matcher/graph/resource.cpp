#include "matcher/graph/resource.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace allot {

std::string Resource::full_name() const {
    if (!name.empty())
        return name;
    return id < 0 ? type : type + std::to_string(id);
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

Properties hardware_properties(const Layout& layout, std::span<const Type> types) {
    Properties found;
    int cores = 0;
    int gpus = 0;
    for (const Part& part : layout.parts) {
        cores += types[part.type].name == "core";
        if (types[part.type].name != "gpu")
            continue;
        ++gpus;
        for (const std::string& property : part.properties)
            if (property.starts_with("vendor=") || property.starts_with("model="))
                found.push_back("gpu_" + property);
    }
    Properties properties{"cores=" + std::to_string(cores), "gpus=" + std::to_string(gpus)};
    add_defaults(properties, found);
    return properties;
}

} // namespace allot
