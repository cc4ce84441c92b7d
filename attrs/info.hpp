#pragma once

#include <pmix_common.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Builds and reads pmix_info_t arrays. Nothing here calls libpmix, whose helpers are macros in one
// release and functions in the next, so one binary runs on them all.

namespace allot {

/// An array that someone else owns.
using Infos = std::span<const pmix_info_t>;

/// PMIx passes a null pointer with any count for an empty array.
inline Infos infos_of(const pmix_info_t* data, std::size_t size) {
    return data ? Infos{data, size} : Infos{};
}

inline pmix_proc_t proc_named(std::string_view nspace, pmix_rank_t rank) {
    pmix_proc_t proc{.rank = rank};
    nspace.copy(proc.nspace, PMIX_MAX_NSLEN);
    return proc;
}

class InfoArray;

/// A key and a value, whose PMIx type follows from its C++ type.
class Info {
public:
    Info(std::string_view key, bool value);
    Info(std::string_view key, int value);
    Info(std::string_view key, std::int64_t value);
    Info(std::string_view key, std::uint32_t value);
    Info(std::string_view key, std::uint64_t value);
    Info(std::string_view key, float value);
    Info(std::string_view key, double value);
    Info(std::string_view key, std::string value);
    Info(std::string_view key, const char* value) : Info(key, std::string{value}) {}
    Info(std::string_view key, std::string_view value) : Info(key, std::string{value}) {}
    Info(std::string_view key, const pmix_proc_t& value);
    Info(std::string_view key, InfoArray nested);
    /// Any other type. `owner` keeps alive whatever the value points to.
    Info(std::string_view key, const pmix_value_t& value, std::shared_ptr<const void> owner = {});

    /// A copy marked PMIX_INFO_REQD.
    Info required() const;

private:
    friend class InfoArray;

    pmix_info_t info_{};
    std::shared_ptr<const void> owner_;
};

/// Owns an array and all that it points to: lend it to PMIx, but never free it with PMIx's macros.
/// Moving it leaves data() where it is.
///
///     InfoArray request{{PMIX_ALLOC_NUM_NODES, 2}, {"allot.slot", InfoArray{{"allot.gpus", 1}}}};
class InfoArray {
public:
    InfoArray() = default;
    InfoArray(std::initializer_list<Info> entries);

    InfoArray& add(Info entry);
    template <class Value>
    InfoArray& add(std::string_view key, Value&& value) {
        return add(Info{key, std::forward<Value>(value)});
    }
    InfoArray& append(const InfoArray& other);
    void reserve(std::size_t size);

    /// Null if empty. PMIx's functions want it mutable, though they only read it.
    pmix_info_t* data() const;
    std::size_t size() const { return infos_.size(); }
    bool empty() const { return infos_.empty(); }
    operator Infos() const { return infos_; }

private:
    std::vector<pmix_info_t> infos_;
    std::vector<std::shared_ptr<const void>> owners_;
};

/// A data array of `elements`, whose PMIx type is `type`. `owner` keeps alive what they point to.
template <class Element>
Info array_info(std::string_view key, pmix_data_type_t type, std::vector<Element> elements,
                std::shared_ptr<const void> owner = {}) {
    struct Held {
        std::vector<Element> elements;
        std::shared_ptr<const void> owner;
        pmix_data_array_t array;
    };
    const auto held = std::make_shared<Held>(Held{std::move(elements), std::move(owner)});
    held->array = {type, held->elements.size(), held->elements.data()};
    return {key, pmix_value_t{PMIX_DATA_ARRAY, {.darray = &held->array}}, held};
}

/// Safe on a key that is not terminated.
std::string_view key_of(const pmix_info_t& info);
bool is_required(const pmix_info_t& info);
/// The first entry with that key, or null.
const pmix_info_t* find_info(Infos infos, std::string_view key);

// Each reader throws InputError if the value is of no use as what it reads. The message says why,
// and leaves it to the caller to name the key.

/// Points into `info`.
std::string_view read_text(const pmix_info_t& info);
/// The bytes of a PMIX_REGEX, which may go on past its end, or else as read_text.
std::string_view read_regex(const pmix_info_t& info);
/// A bool, 0 or 1, or text such as "true". A key with no value is true, as everywhere in PMIx.
bool read_flag(const pmix_info_t& info);
/// Any numeric type that holds a whole number, or text.
std::int64_t read_integer(const pmix_info_t& info);
/// Any numeric type, or text. Always finite.
double read_number(const pmix_info_t& info);
/// A data array of pmix_info_t. Points into `info`.
Infos read_infos(const pmix_info_t& info);

} // namespace allot
