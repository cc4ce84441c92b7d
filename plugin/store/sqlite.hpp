#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

// Owners of SQLite's handles. Everything here throws Error.

namespace allot::plugin::sqlite {

class Error : public std::runtime_error {
public:
    /// The connection's latest.
    explicit Error(sqlite3* connection);

    int code() const { return code_; }
    int system_errno() const { return system_errno_; }

private:
    int code_;
    int system_errno_;
};

class Database {
public:
    /// The file must exist.
    explicit Database(const std::string& path);

    /// Runs any number of statements.
    void execute(const std::string& sql);
    sqlite3* handle() const { return handle_.get(); }

private:
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

/// A value in a statement's current row.
class Column {
public:
    Column(sqlite3_stmt* statement, int index) : statement_(statement), index_(index) {}

    bool is_null() const;
    std::int64_t integer() const;
    double real() const;
    std::string text() const;

private:
    sqlite3_stmt* statement_;
    int index_;
};

/// It must not outlive its database. Parameters count from 1, and columns from 0.
class Statement {
public:
    Statement(Database& database, const std::string& sql);

    void bind_null(int index);
    void bind(int index, std::int64_t value);
    void bind(int index, double value);
    void bind(int index, std::string_view value);
    /// For one that gives no rows. It can then be bound and run again.
    void run();

    /// Returns false if there is none.
    bool next_row();
    Column column(int index) const { return {handle_.get(), index}; }
    /// Throws std::runtime_error if there is no such column.
    Column column(std::string_view name) const;

private:
    void check(int result) const;

    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// Rolls back, unless it has been committed.
class Transaction {
public:
    /// It takes the file's lock at once.
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit() { database_.execute("COMMIT"); }

private:
    Database& database_;
};

} // namespace allot::plugin::sqlite
