#include "tools/cli/remote/credentials.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/host/runtime.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace allot::cli {
namespace {

std::string file_for(const std::string& id) {
    return host::RuntimeFolder().path("id-" + number_of(id));
}

std::string secret_in(const std::string& path) {
    return std::string(trim(read_file(path)));
}

std::string secret_if_any(const std::string& path) {
    return access(path.c_str(), R_OK) == 0 ? secret_in(path) : "";
}

} // namespace

std::string number_of(const std::string& id) {
    std::string_view rest = id;
    const std::optional<std::int64_t> number = to_integer(take_until(rest, '.'));
    if (!number || *number < 1)
        throw InputError(fmt::format("{} is not an id, such as 17", quote(id)));
    return std::to_string(*number);
}

void remember_id(const std::string& id) {
    try {
        host::replace_file(file_for(id), id + "\n", S_IRUSR | S_IWUSR);
    } catch (const std::runtime_error& error) {
        // The grant stands, and its id is printed.
        fmt::print(stderr, "warning: {}\n", error.what());
    }
}

void forget_id(const std::string& id) {
    unlink(file_for(id).c_str());
}

std::string recall_id(const std::string& id) {
    const std::string whole = secret_if_any(file_for(id));
    return id.find('.') != std::string::npos || whole.empty() ? id : whole;
}

std::string operator_key(const std::string& path) {
    return path.empty() ? secret_if_any(host::RuntimeFolder().key_file()) : secret_in(path);
}

} // namespace allot::cli
