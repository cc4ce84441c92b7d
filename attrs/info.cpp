#include "attrs/info.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

namespace allot {
namespace {

/// PMIx 7's PMIX_ALLOC_INHERIT, one byte.
constexpr pmix_data_type_t inheritance_type = 75;

/// A nested array, and the descriptor that its parent points to.
struct Nested {
    InfoArray entries;
    pmix_data_array_t array{};
};

[[noreturn]] void wrong_type(const pmix_value_t& value, std::string_view wanted) {
    std::string found = fmt::format("a value of PMIx type {}", value.type);
    if (value.type == PMIX_STRING)
        found = value.data.string ? quote(value.data.string) : "a null string";
    else if (value.type == PMIX_BOOL)
        found = "a bool";
    else if (value.type == PMIX_UNDEF)
        found = "no value";
    else if (value.type == PMIX_DATA_ARRAY)
        found = "an array";
    else if (value.type >= PMIX_INT && value.type <= PMIX_DOUBLE)
        found = "a number";
    throw InputError(fmt::format("expected {}, found {}", wanted, found));
}

std::int64_t narrowed(std::uint64_t number) {
    if (number > static_cast<std::uint64_t>(std::numeric_limits<std::int64_t>::max()))
        throw InputError(fmt::format("{} is too large", number));
    return static_cast<std::int64_t>(number);
}

std::optional<std::int64_t> integer_in(const pmix_value_t& value) {
    const auto& data = value.data;
    switch (value.type) {
    case PMIX_INT8:
        return static_cast<std::int64_t>(data.int8);
    case PMIX_INT16:
        return data.int16;
    case PMIX_INT:
    case PMIX_INT32:
        return data.int32;
    case PMIX_INT64:
    case PMIX_TIME:
        return data.int64;
    case inheritance_type:
    case PMIX_BYTE:
    case PMIX_UINT8:
        return data.uint8;
    case PMIX_UINT16:
        return data.uint16;
    case PMIX_UINT:
    case PMIX_UINT32:
        return data.uint32;
    case PMIX_SIZE:
        return narrowed(data.size);
    case PMIX_UINT64:
    case PMIX_STOR_MEDIUM:
    case PMIX_STOR_ACCESS:
    case PMIX_DEVTYPE:
        return narrowed(data.uint64);
    case PMIX_STRING:
        return data.string ? to_integer(trim(data.string)) : std::nullopt;
    default:
        return std::nullopt;
    }
}

std::optional<double> real_in(const pmix_value_t& value) {
    switch (value.type) {
    case PMIX_FLOAT:
        return value.data.fval;
    case PMIX_DOUBLE:
        return value.data.dval;
    case PMIX_STRING:
        return value.data.string ? to_number(trim(value.data.string)) : std::nullopt;
    default:
        return std::nullopt;
    }
}

} // namespace

Info::Info(std::string_view key, const pmix_value_t& value, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)) {
    key.copy(info_.key, PMIX_MAX_KEYLEN);
    info_.value = value;
}

Info::Info(std::string_view key, bool value)
    : Info(key, pmix_value_t{PMIX_BOOL, {.flag = value}}) {}
Info::Info(std::string_view key, int value)
    : Info(key, pmix_value_t{PMIX_INT, {.integer = value}}) {}
Info::Info(std::string_view key, std::int64_t value)
    : Info(key, pmix_value_t{PMIX_INT64, {.int64 = value}}) {}
Info::Info(std::string_view key, std::uint32_t value)
    : Info(key, pmix_value_t{PMIX_UINT32, {.uint32 = value}}) {}
Info::Info(std::string_view key, std::uint64_t value)
    : Info(key, pmix_value_t{PMIX_UINT64, {.uint64 = value}}) {}
Info::Info(std::string_view key, float value)
    : Info(key, pmix_value_t{PMIX_FLOAT, {.fval = value}}) {}
Info::Info(std::string_view key, double value)
    : Info(key, pmix_value_t{PMIX_DOUBLE, {.dval = value}}) {}

Info::Info(std::string_view key, std::string value) : Info(key, pmix_value_t{PMIX_STRING}) {
    auto text = std::make_shared<std::string>(std::move(value));
    info_.value.data.string = text->data();
    owner_ = std::move(text);
}

Info::Info(std::string_view key, const pmix_proc_t& value) : Info(key, pmix_value_t{PMIX_PROC}) {
    auto proc = std::make_shared<pmix_proc_t>(value);
    info_.value.data.proc = proc.get();
    owner_ = std::move(proc);
}

Info::Info(std::string_view key, InfoArray nested) : Info(key, pmix_value_t{PMIX_DATA_ARRAY}) {
    auto held = std::make_shared<Nested>(Nested{std::move(nested)});
    held->array = {PMIX_INFO, held->entries.size(), held->entries.data()};
    info_.value.data.darray = &held->array;
    owner_ = std::move(held);
}

Info Info::required() const {
    Info copy = *this;
    copy.info_.flags |= PMIX_INFO_REQD;
    return copy;
}

InfoArray::InfoArray(std::initializer_list<Info> entries) {
    reserve(entries.size());
    for (const Info& entry : entries)
        add(entry);
}

InfoArray& InfoArray::add(Info entry) {
    if (entry.owner_)
        owners_.push_back(std::move(entry.owner_));
    infos_.push_back(entry.info_);
    return *this;
}

InfoArray& InfoArray::append(const InfoArray& other) {
    owners_.insert(owners_.end(), other.owners_.begin(), other.owners_.end());
    infos_.insert(infos_.end(), other.infos_.begin(), other.infos_.end());
    return *this;
}

void InfoArray::reserve(std::size_t size) {
    infos_.reserve(size);
    owners_.reserve(size);
}

pmix_info_t* InfoArray::data() const {
    return empty() ? nullptr : const_cast<pmix_info_t*>(infos_.data());
}

std::string_view key_of(const pmix_info_t& info) {
    return {info.key, strnlen(info.key, sizeof info.key)};
}

bool is_required(const pmix_info_t& info) {
    return (info.flags & PMIX_INFO_REQD) != 0;
}

const pmix_info_t* find_info(Infos infos, std::string_view key) {
    const auto found = std::ranges::find(infos, key, key_of);
    return found == infos.end() ? nullptr : &*found;
}

std::string_view read_text(const pmix_info_t& info) {
    if (info.value.type != PMIX_STRING || !info.value.data.string)
        wrong_type(info.value, "text");
    return info.value.data.string;
}

std::string_view read_regex(const pmix_info_t& info) {
    if (info.value.type != PMIX_REGEX || !info.value.data.bo.bytes)
        return read_text(info);
    const auto [bytes, size] = info.value.data.bo;
    if (size > 0)
        return {bytes, size};
    // libpmix unpacks a regex into a block of its own, and leaves the size 0. The compressed form
    // goes on after a null, and only the block says how far a peer's header can be believed.
    const std::string_view text = bytes;
    return text == "blob:" ? std::string_view{bytes, malloc_usable_size(bytes)} : text;
}

bool read_flag(const pmix_info_t& info) {
    const pmix_value_t& value = info.value;
    if (value.type == PMIX_UNDEF)
        return true;
    if (value.type == PMIX_BOOL)
        return value.data.byte != 0;
    if (const auto number = integer_in(value).value_or(-1); number == 0 || number == 1)
        return number == 1;
    if (value.type == PMIX_STRING && value.data.string) {
        if (const auto flag = to_boolean(trim(value.data.string)))
            return *flag;
    }
    wrong_type(value, "true or false");
}

std::int64_t read_integer(const pmix_info_t& info) {
    if (const auto integer = integer_in(info.value))
        return *integer;
    const auto real = real_in(info.value);
    if (!real)
        wrong_type(info.value, "a whole number");
    if (std::trunc(*real) != *real)
        throw InputError(fmt::format("{} is not a whole number", *real));
    constexpr double exact_up_to = 0x1p53;
    if (std::abs(*real) > exact_up_to)
        throw InputError(fmt::format("{} is too large", *real));
    return static_cast<std::int64_t>(*real);
}

double read_number(const pmix_info_t& info) {
    if (const auto integer = integer_in(info.value))
        return static_cast<double>(*integer);
    const auto real = real_in(info.value);
    if (!real)
        wrong_type(info.value, "a number");
    if (!std::isfinite(*real))
        throw InputError(fmt::format("expected a number, found {}", *real));
    return *real;
}

Infos read_infos(const pmix_info_t& info) {
    if (info.value.type != PMIX_DATA_ARRAY)
        wrong_type(info.value, "an array of pmix_info_t");
    // PMIx delivers an empty array with no type, or not at all.
    const pmix_data_array_t* array = info.value.data.darray;
    if (!array || array->size == 0)
        return {};
    if (array->type != PMIX_INFO || !array->array)
        throw InputError("expected an array of pmix_info_t, found another kind of array");
    return {static_cast<const pmix_info_t*>(array->array), array->size};
}

} // namespace allot
