#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace allot::plugin {

/// The message says what is wrong with the file, and leaves it to the caller to name it.
class DatabaseError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One connection to SQLite. Everything here throws DatabaseError.
class Database {
public:
    explicit Database(const std::string& path);

    void execute(const std::string& sql);
    /// Ends the open transaction, if SQLite has not already done so.
    void roll_back() noexcept;

private:
    friend class Statement;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

class Statement {
public:
    using Value = std::variant<std::nullptr_t, std::int64_t, double, std::string_view>;

    Statement(Database& database, std::string_view sql);

    /// For a statement that gives no rows.
    void run(std::initializer_list<Value> values);

    /// Moves to the next row, if there is one.
    bool next();
    std::int64_t integer(int column) const;
    std::optional<double> real(int column) const;
    std::string text(int column) const;

private:
    sqlite3* connection_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

} // namespace allot::plugin
