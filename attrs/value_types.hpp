#pragma once

#include <array>
#include <string_view>

namespace allot::attrs {

/// What an attribute takes, as its users are told.
struct ValueType {
    std::string_view name;
    std::string_view annotation; ///< of a Python keyword
    std::string_view accepts;    ///< for docs/reference.md
};

namespace types {

inline constexpr ValueType number{"number", "int",
                                  "Any PMIx numeric type that holds a whole number, or text."};
inline constexpr ValueType gpus{
    "gpus", "float | str",
    "A number, a fraction below 1, or text with [a model](hardware.md#particular-gpus): "
    "`a100:2`."};
inline constexpr ValueType count{
    "count", "Count", "A number, or a range as text: `2-8`, or `1+` for all that is left."};
inline constexpr ValueType real{"real", "float", "Any numeric type, or text. It is rounded up."};
inline constexpr ValueType size{
    "size", "Size",
    "MiB in any numeric type, or text with a unit: `1.5 GB`. All units are powers of 1024."};
inline constexpr ValueType time{
    "time", "Duration", "Seconds in any numeric type, or [a time](clusters.md#times) as text."};
inline constexpr ValueType date{
    "date", "datetime | str",
    "Seconds since 1970 in any numeric type, or text: `now+1hour`, `16:00`, `4pm`, `noon`, "
    "`midnight`, `tomorrow`, `2031-05-17T08:30`, `05/17/31`, `051731` or `@1936773000`. A time "
    "of day alone is the next such time. It is the server's local time, unless it ends in a zone "
    "such as `Z` or `+02:00`."};
inline constexpr ValueType ids{
    "ids", "str | Sequence[int] | Sequence[Future[Any]]",
    "Up to 10,000 allocation ids: `17,18`, or Slurm's `afterok:17:18,afterany:19`."};
inline constexpr ValueType flag{"flag", "bool",
                                "A bool, 0 or 1, text such as `true`, or no value, which is true."};
inline constexpr ValueType text{"text", "str", "A string."};
inline constexpr ValueType name{"name", "str", "A string of at most 255 bytes that is not blank."};
inline constexpr ValueType hosts{
    "hosts", "Hosts",
    "`a,n[01-04]`, or the output of `PMIx_generate_regex` as `PMIX_REGEX`, or a `PMIX_REGEX2`. "
    "Names may be [long or short](clusters.md#host-names). A repeated host counts once, and Open "
    "MPI's `:4` after a name is dropped."};
inline constexpr ValueType list{
    "list", "str",
    "A string as shown, which may have been through `PMIx_generate_ppn`, or one number."};
inline constexpr ValueType bits{"bits", "str",
                                "The Standard's constants, or the words as text, with commas."};
inline constexpr ValueType array{"array", "", "A `PMIX_DATA_ARRAY` of `pmix_info_t`."};

inline constexpr std::array all{number, gpus, count, real,  size, time, date, ids,
                                flag,   text, name,  hosts, list, bits, array};

} // namespace types
} // namespace allot::attrs
