#include "tools/wire/attributes.hpp"

#include "attrs/keys.hpp"

namespace allot::wire {
namespace {

decltype(RequestAttribute::value) value_of(const pmix_info_t& info) {
    switch (info.value.type) {
    case PMIX_UNDEF:
    case PMIX_BOOL:
        return read_flag(info);
    case PMIX_STRING:
        return std::string{read_text(info)};
    case PMIX_DATA_ARRAY:
        return attributes_of(read_infos(info));
    default:
        return read_number(info);
    }
}

template <class Value>
Info info_of(const std::string& key, const Value& value) {
    return {key, value};
}

Info info_of(const std::string& key, const std::vector<RequestAttribute>& nested) {
    return {key, infos_of(nested)};
}

} // namespace

std::vector<RequestAttribute> attributes_of(Infos infos) {
    std::vector<RequestAttribute> attributes;
    for (const pmix_info_t& info : infos)
        attributes.push_back({std::string{key_of(info)}, value_of(info), is_required(info)});
    return attributes;
}

InfoArray infos_of(const std::vector<RequestAttribute>& attributes) {
    InfoArray infos;
    for (const RequestAttribute& attribute : attributes) {
        const Info info = std::visit(
            [&](const auto& value) { return info_of(attribute.key, value); }, attribute.value);
        infos.add(attribute.is_required ? info.required() : info);
    }
    return infos;
}

InfoArray excluding(std::vector<RequestAttribute> request, std::string hosts) {
    std::erase_if(request, [&](const RequestAttribute& attribute) {
        const auto* own =
            attribute.key == key_exclude ? std::get_if<std::string>(&attribute.value) : nullptr;
        if (own != nullptr)
            hosts += "," + *own;
        return own != nullptr;
    });
    return infos_of(request).add(Info{key_exclude, hosts}.required());
}

} // namespace allot::wire
