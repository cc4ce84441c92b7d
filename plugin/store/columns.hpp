#pragma once

#include "matcher/text/words.hpp"
#include "plugin/ledger/snapshot.hpp"
#include "plugin/store/sqlite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// How a field of each type is declared, written and read.

namespace allot::plugin {

/// The file is a sound database, but what it holds makes no sense.
class DamagedFile : public std::runtime_error {
public:
    explicit DamagedFile(const std::string& what) : std::runtime_error("it is damaged: " + what) {}
};

template <class Field>
struct ColumnType;

template <std::integral Field>
struct ColumnType<Field> {
    static constexpr std::string_view declaration = "INTEGER NOT NULL";
    static void bind(sqlite::Statement& row, int index, Field value) {
        row.bind(index, static_cast<std::int64_t>(value));
    }
    static Field read(const sqlite::Column& column) { return static_cast<Field>(column.integer()); }
};

/// NULL stands for `never`.
template <>
struct ColumnType<Time> {
    static constexpr std::string_view declaration = "REAL";
    static void bind(sqlite::Statement& row, int index, Time value) {
        if (value == never)
            row.bind_null(index);
        else
            row.bind(index, value);
    }
    static Time read(const sqlite::Column& column) {
        return column.is_null() ? never : column.real();
    }
};

template <>
struct ColumnType<std::string> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(sqlite::Statement& row, int index, const std::string& value) {
        row.bind(index, value);
    }
    static std::string read(const sqlite::Column& column) { return column.text(); }
};

/// Each name ends with a newline, which no name in a cluster can contain.
template <>
struct ColumnType<std::vector<std::string>> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(sqlite::Statement& row, int index, const std::vector<std::string>& names) {
        row.bind(index, names.empty() ? "" : joined(names, "\n") + "\n");
    }
    static std::vector<std::string> read(const sqlite::Column& column) {
        std::vector<std::string> names;
        const std::string text = column.text();
        for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != text.npos; at = end + 1)
            names.push_back(text.substr(at, end - at));
        return names;
    }
};

/// "afterok:17". Schema 2 has bare numbers.
template <>
struct ColumnType<std::vector<Prerequisite>> {
    using Names = ColumnType<std::vector<std::string>>;
    static constexpr std::string_view declaration = Names::declaration;
    static void bind(sqlite::Statement& row, int index, const std::vector<Prerequisite>& all) {
        std::vector<std::string> names(all.size());
        std::ranges::transform(all, names.begin(), &Prerequisite::text);
        Names::bind(row, index, names);
    }
    static std::vector<Prerequisite> read(const sqlite::Column& column) {
        std::vector<Prerequisite> all;
        for (const std::string& name : Names::read(column)) {
            const std::size_t colon = name.find(':');
            const auto scheme = colon == name.npos
                                    ? Prerequisite::Scheme::afterok
                                    : Prerequisite::scheme_named(name.substr(0, colon));
            if (!scheme)
                throw DamagedFile("a dependency has an unknown scheme");
            all.push_back(Prerequisite::on(name.substr(colon + 1), *scheme));
        }
        return all;
    }
};

template <>
struct ColumnType<IdSet> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(sqlite::Statement& row, int index, const IdSet& ids) {
        row.bind(index, ids.text());
    }
    static IdSet read(const sqlite::Column& column) { return IdSet::parse(column.text()); }
};

template <>
struct ColumnType<Jobspec> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(sqlite::Statement& row, int index, const Jobspec& jobspec) {
        row.bind(index, to_json(jobspec));
    }
    static Jobspec read(const sqlite::Column& column) {
        return parse_jobspec(column.text(), "a saved request");
    }
};

template <class Field>
struct ColumnType<std::optional<Field>> {
    /// The type alone, without NOT NULL.
    static constexpr std::string_view declaration =
        ColumnType<Field>::declaration.substr(0, ColumnType<Field>::declaration.find(' '));
    static void bind(sqlite::Statement& row, int index, const std::optional<Field>& value) {
        if (value)
            ColumnType<Field>::bind(row, index, *value);
        else
            row.bind_null(index);
    }
    static std::optional<Field> read(const sqlite::Column& column) {
        return column.is_null() ? std::nullopt : std::optional(ColumnType<Field>::read(column));
    }
};

/// An enumeration, by the words that `ColumnType<Field>` has for its values, in their order.
template <class Field>
struct WordColumn {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(sqlite::Statement& row, int index, Field value) {
        row.bind(index, ColumnType<Field>::words[static_cast<int>(value)]);
    }
    static Field read(const sqlite::Column& column) {
        const auto& words = ColumnType<Field>::words;
        const auto* word = std::ranges::find(words, column.text());
        if (word == words.end())
            throw DamagedFile(ColumnType<Field>::unknown);
        return static_cast<Field>(word - words.begin());
    }
};

template <>
struct ColumnType<Use> : WordColumn<Use> {
    static constexpr std::array words{"shared", "whole", "drawn", "slot"};
    static constexpr const char* unknown = "a resource has an unknown use";
};

template <>
struct ColumnType<History::Fate> : WordColumn<History::Fate> {
    static constexpr std::array words{"granted", "released",  "expired",
                                      "refused", "undecided", "too late"};
    static constexpr const char* unknown = "an outcome has an unknown fate";
};

/// The first column of the query's first row, which it must have.
template <class Field>
Field value_of(sqlite::Database& database, const std::string& query) {
    sqlite::Statement rows(database, query);
    if (!rows.next_row())
        throw DamagedFile("it has no answer to " + query);
    return ColumnType<Field>::read(rows.column(0));
}

} // namespace allot::plugin
