#pragma once

#include "matcher/text/error.hpp"
#include "plugin/ledger/allocation.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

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
    static void bind(SQLite::Statement& row, int index, Field value) {
        row.bind(index, static_cast<std::int64_t>(value));
    }
    static Field read(const SQLite::Column& column) {
        return static_cast<Field>(column.getInt64());
    }
};

/// NULL stands for `never`.
template <>
struct ColumnType<Time> {
    static constexpr std::string_view declaration = "REAL";
    static void bind(SQLite::Statement& row, int index, Time value) {
        if (value == never)
            row.bind(index);
        else
            row.bind(index, value);
    }
    static Time read(const SQLite::Column& column) {
        return column.isNull() ? never : column.getDouble();
    }
};

template <>
struct ColumnType<std::string> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(SQLite::Statement& row, int index, const std::string& value) {
        row.bind(index, value);
    }
    static std::string read(const SQLite::Column& column) { return column.getString(); }
};

/// Each name ends with a newline, which no name in a cluster can contain.
template <>
struct ColumnType<std::vector<std::string>> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(SQLite::Statement& row, int index, const std::vector<std::string>& names) {
        row.bind(index, names.empty() ? "" : fmt::format("{}\n", fmt::join(names, "\n")));
    }
    static std::vector<std::string> read(const SQLite::Column& column) {
        std::vector<std::string> names;
        const std::string text = column.getString();
        for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != text.npos; at = end + 1)
            names.push_back(text.substr(at, end - at));
        return names;
    }
};

template <>
struct ColumnType<Jobspec> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    static void bind(SQLite::Statement& row, int index, const Jobspec& jobspec) {
        row.bind(index, to_json(jobspec));
    }
    static Jobspec read(const SQLite::Column& column) {
        try {
            return parse_jobspec(column.getString(), "a saved request");
        } catch (const InputError& error) {
            throw DamagedFile(error.what());
        }
    }
};

template <class Field>
struct ColumnType<std::optional<Field>> {
    /// The type alone, without NOT NULL.
    static constexpr std::string_view declaration =
        ColumnType<Field>::declaration.substr(0, ColumnType<Field>::declaration.find(' '));
    static void bind(SQLite::Statement& row, int index, const std::optional<Field>& value) {
        if (value)
            ColumnType<Field>::bind(row, index, *value);
        else
            row.bind(index);
    }
    static std::optional<Field> read(const SQLite::Column& column) {
        return column.isNull() ? std::nullopt : std::optional(ColumnType<Field>::read(column));
    }
};

template <>
struct ColumnType<Use> {
    static constexpr std::string_view declaration = "TEXT NOT NULL";
    /// In the order of Use.
    static constexpr std::array names{"shared", "whole", "drawn", "slot"};
    static void bind(SQLite::Statement& row, int index, Use use) {
        row.bindNoCopy(index, names[static_cast<int>(use)]);
    }
    static Use read(const SQLite::Column& column) {
        const std::string text = column.getString();
        for (std::size_t use = 0; use < names.size(); ++use)
            if (text == names[use])
                return static_cast<Use>(use);
        throw DamagedFile("a resource has an unknown use");
    }
};

} // namespace allot::plugin
