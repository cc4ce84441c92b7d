// A PMIx client, or with a URI a tool, that does as a test tells it through a Unix socket.
//
//     probe SOCKET [URI]
//
// Each line that it reads is a command, with tabs between the words, and is answered by a line of a
// status and KEY=VALUE words.
//
//     allocate DIRECTIVE KEY=VALUE...
//     query KEY,KEY... KEY=VALUE...
//     event                          waits for one of allot's events
//     exit CODE
//
// A key after "!" is required. A value is text, or a PMIX_REGEX if it starts with "pmix[".

#include "attrs/info.hpp"
#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <fmt/core.h>
#include <pmix_tool.h>

#include <array>
#include <future>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace {

using namespace allot;
using Words = std::vector<std::string_view>;

std::string answer_line(pmix_status_t status, Infos infos) {
    std::string line = std::to_string(status);
    for (const pmix_info_t& info : infos)
        line += fmt::format("\t{}={}", key_of(info),
                            info.value.type == PMIX_STRING ? read_text(info) : "");
    return line;
}

Info regex(std::string_view key, std::string_view text) {
    const auto owner = std::make_shared<std::string>(text);
    return {key, pmix_value_t{PMIX_REGEX, {.bo = {owner->data(), owner->size() + 1}}}, owner};
}

InfoArray attributes(const Words& words) {
    InfoArray infos;
    for (std::string_view word : std::span{words}.subspan(2)) {
        const std::string_view key = take_until(word, '=');
        if (key.starts_with('!'))
            infos.add(Info{key.substr(1), word}.required());
        else if (word.starts_with("pmix["))
            infos.add(regex(key, word));
        else
            infos.add(key, word);
    }
    return infos;
}

std::string take(pmix_status_t status, pmix_info_t* answer, std::size_t size) {
    std::string line = answer_line(status, infos_of(answer, size));
    PMIX_INFO_FREE(answer, size);
    return line;
}

std::string allocate(const Words& words) {
    const InfoArray request = attributes(words);
    const auto directive = static_cast<pmix_alloc_directive_t>(to_integer(words[1]).value());
    pmix_info_t* answer = nullptr;
    std::size_t size = 0;
    const pmix_status_t status =
        PMIx_Allocation_request(directive, request.data(), request.size(), &answer, &size);
    return take(status, answer, size);
}

std::string query(const Words& words) {
    const Words listed = split(words[1], ',');
    std::vector<std::string> names(listed.begin(), listed.end());
    std::vector<char*> keys;
    keys.reserve(names.size() + 1);
    for (std::string& name : names)
        keys.push_back(name.data());
    keys.push_back(nullptr);
    const InfoArray qualifiers = attributes(words);
    pmix_query_t question{keys.data(), qualifiers.data(), qualifiers.size()};
    pmix_info_t* answer = nullptr;
    std::size_t size = 0;
    const pmix_status_t status = PMIx_Query_info(&question, 1, &answer, &size);
    return take(status, answer, size);
}

std::promise<std::string> first_event;

void on_event(std::size_t /*handler*/, pmix_status_t event, const pmix_proc_t* /*source*/,
              pmix_info_t info[], std::size_t ninfo, pmix_info_t* /*results*/,
              std::size_t /*nresults*/, pmix_event_notification_cbfunc_fn_t done, void* cbdata) {
    first_event.set_value(answer_line(event, infos_of(info, ninfo)));
    done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, cbdata);
}

FILE* dial(std::string_view path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    const int test = socket(AF_UNIX, SOCK_STREAM, 0);
    const bool connected =
        connect(test, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
    return connected ? fdopen(test, "r") : nullptr;
}

int obey(FILE* test) {
    std::array<char, 4096> line{};
    while (std::fgets(line.data(), line.size(), test) != nullptr) {
        const Words words = split(line.data(), '\t');
        if (words[0] == "exit")
            return static_cast<int>(to_integer(words[1]).value());
        const std::string answer = words[0] == "allocate" ? allocate(words)
                                   : words[0] == "query"  ? query(words)
                                                          : first_event.get_future().get();
        dprintf(fileno(test), "%s\n", answer.c_str());
    }
    return 0;
}

} // namespace

int main(int argc, char** argv) {
    const bool is_tool = argc > 2;
    const InfoArray server{{PMIX_SERVER_URI, is_tool ? argv[2] : ""}};
    pmix_proc_t self{};
    const pmix_status_t status = is_tool ? PMIx_tool_init(&self, server.data(), server.size())
                                         : PMIx_Init(&self, nullptr, 0);
    FILE* test = status == PMIX_SUCCESS ? dial(argv[1]) : nullptr;
    if (test == nullptr)
        return 1;
    pmix_status_t expiry = ALLOT_EVENT_EXPIRED;
    PMIx_Register_event_handler(&expiry, 1, nullptr, 0, on_event, nullptr, nullptr);
    dprintf(fileno(test), "%u %d\n", self.rank, getpid());

    const int code = obey(test);
    if (is_tool)
        _exit(code); // PMIx 4's PMIx_tool_finalize reads freed memory
    PMIx_Finalize(nullptr, 0);
    return code;
}
