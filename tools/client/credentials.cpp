#include "tools/client/credentials.hpp"

#include "include/allot.h"
#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/client/find_server.hpp"
#include "tools/pmix/connection.hpp"
#include "tools/process/files.hpp"
#include "tools/rendezvous/runtime.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace allot::cli {
namespace {

std::string file_for(const std::string& id) {
    return rendezvous::RuntimeFolder().path("id-" + number_of(id));
}

std::string secret_in(const std::string& path) {
    return std::string(trim(read_file(path)));
}

std::string secret_if_any(const std::string& path) {
    return access(path.c_str(), R_OK) == 0 ? secret_in(path) : "";
}

std::string own_key() {
    const rendezvous::RuntimeFolder folder;
    // Asked only once, because a restart gives the same server another URI.
    static const bool is_own = client::is_server_of(folder, pmix::Connection::server_uri());
    return is_own ? secret_if_any(folder.key_file()) : "";
}

bool needs_key(Infos request) {
    const pmix_info_t* id = find_info(request, PMIX_ALLOC_ID);
    return (id != nullptr && read_text(*id).find('.') == std::string_view::npos) ||
           find_info(request, ALLOT_PRIORITY) != nullptr;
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
        process::replace_file(file_for(id), id + "\n", S_IRUSR | S_IWUSR);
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

void hide_secrets(std::span<char*> arguments) {
    constexpr std::size_t secret_digits = 32;
    for (char* word : arguments)
        for (char* dot = std::strchr(word, '.'); dot != nullptr; dot = std::strchr(dot + 1, '.'))
            if (std::strspn(dot + 1, "0123456789abcdef") == secret_digits)
                std::fill_n(dot + 1, secret_digits, 'x');
}

void add_operator_key(InfoArray& request, const std::string& key_file) {
    if (needs_key(request))
        act_as_operator(request, key_file);
}

void act_as_operator(InfoArray& request, const std::string& key_file) {
    if (find_info(request, ALLOT_KEY) != nullptr)
        return;
    if (const std::string key = key_file.empty() ? own_key() : secret_in(key_file); !key.empty())
        request.add(ALLOT_KEY, key);
}

} // namespace allot::cli
