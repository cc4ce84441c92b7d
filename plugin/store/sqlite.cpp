#include "plugin/store/sqlite.hpp"

#include <sqlite3.h>

namespace allot::plugin::sqlite {

Error::Error(sqlite3* connection)
    : std::runtime_error(sqlite3_errmsg(connection)), code_(sqlite3_errcode(connection)),
      system_errno_(sqlite3_system_errno(connection)) {}

Database::Database(const std::string& path) : handle_(nullptr, sqlite3_close) {
    sqlite3* opened = nullptr;
    const int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    handle_.reset(opened);
    if (result != SQLITE_OK)
        throw Error(opened);
}

void Database::execute(const std::string& sql) {
    if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        throw Error(handle_.get());
}

bool Column::is_null() const {
    return sqlite3_column_type(statement_, index_) == SQLITE_NULL;
}

std::int64_t Column::integer() const {
    return sqlite3_column_int64(statement_, index_);
}

double Column::real() const {
    return sqlite3_column_double(statement_, index_);
}

std::string Column::text() const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, index_));
    return bytes ? std::string(bytes, sqlite3_column_bytes(statement_, index_)) : "";
}

Statement::Statement(Database& database, const std::string& sql)
    : handle_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database.handle(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
        throw Error(database.handle());
    handle_.reset(prepared);
}

void Statement::bind_null(int index) {
    check(sqlite3_bind_null(handle_.get(), index));
}

void Statement::bind(int index, std::int64_t value) {
    check(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, double value) {
    check(sqlite3_bind_double(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view value) {
    // A null pointer would bind NULL.
    check(sqlite3_bind_text64(handle_.get(), index, value.empty() ? "" : value.data(), value.size(),
                              SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::run() {
    next_row();
    check(sqlite3_reset(handle_.get()));
}

bool Statement::next_row() {
    const int result = sqlite3_step(handle_.get());
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        check(result);
    return result == SQLITE_ROW;
}

Column Statement::column(std::string_view name) const {
    for (int index = 0; index < sqlite3_column_count(handle_.get()); ++index)
        if (const char* own = sqlite3_column_name(handle_.get(), index); own && name == own)
            return column(index);
    throw std::runtime_error("no such column: " + std::string(name));
}

void Statement::check(int result) const {
    if (result != SQLITE_OK)
        throw Error(sqlite3_db_handle(handle_.get()));
}

Transaction::Transaction(Database& database) : database_(database) {
    database_.execute("BEGIN EXCLUSIVE");
}

Transaction::~Transaction() {
    if (sqlite3_get_autocommit(database_.handle()) == 0)
        sqlite3_exec(database_.handle(), "ROLLBACK", nullptr, nullptr, nullptr);
}

} // namespace allot::plugin::sqlite
