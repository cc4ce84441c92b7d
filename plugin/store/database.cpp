#include "plugin/store/database.hpp"

#include <sqlite3.h>

#include <system_error>

namespace allot::plugin {
namespace {

[[noreturn]] void throw_error(sqlite3* connection) {
    const int code = sqlite3_errcode(connection);
    const std::string message = sqlite3_errmsg(connection);
    if (code == SQLITE_BUSY)
        throw DatabaseError("it is in use by another server");
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        throw DatabaseError("it is damaged: " + message);
    const int cause = sqlite3_system_errno(connection);
    if (cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        throw DatabaseError(message + ": " + std::generic_category().message(cause));
    throw DatabaseError(message);
}

struct Binder {
    sqlite3_stmt* statement;
    int index;

    int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
    int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
    int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
    int operator()(std::string_view value) const {
        return sqlite3_bind_text64(statement, index, value.empty() ? "" : value.data(),
                                   value.size(), SQLITE_STATIC, SQLITE_UTF8);
    }
};

} // namespace

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close) {
    sqlite3* connection = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
    connection_.reset(connection);
    if (code != SQLITE_OK)
        throw_error(connection);
}

void Database::execute(const std::string& sql) {
    if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        throw_error(connection_.get());
}

void Database::roll_back() noexcept {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

Statement::Statement(Database& database, std::string_view sql)
    : connection_(database.connection_.get()), statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(connection_, sql.data(), sql.size(), &statement, nullptr) != SQLITE_OK)
        throw_error(connection_);
    statement_.reset(statement);
}

void Statement::run(std::initializer_list<Value> values) {
    sqlite3_reset(statement_.get());
    for (int index = 0; const Value& value : values)
        if (std::visit(Binder{statement_.get(), ++index}, value) != SQLITE_OK)
            throw_error(connection_);
    next();
}

bool Statement::next() {
    const int code = sqlite3_step(statement_.get());
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        throw_error(connection_);
    return code == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::optional<double> Statement::real(int column) const {
    if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL)
        return std::nullopt;
    return sqlite3_column_double(statement_.get(), column);
}

std::string Statement::text(int column) const {
    const unsigned char* text = sqlite3_column_text(statement_.get(), column);
    return {text, text + sqlite3_column_bytes(statement_.get(), column)};
}

} // namespace allot::plugin
