// A PMIx client, or with a URI a tool, that does as a test tells it through a Unix socket.
//
//     probe SOCKET [URI]
//
// Each line that it reads is a command, with tabs between the words, and is answered by a line of a
// status and KEY=VALUE words.
//
//     allocate DIRECTIVE KEY=VALUE...
//     query KEY,KEY... KEY=VALUE...
//     spawn KEY=VALUE... COUNT KEY=VALUE... COUNT KEY=VALUE...
//     event                          waits for one of allot's events
//     exit CODE
//
// A key after "!" is required. A value is text, or a PMIX_REGEX if it starts with "pmix[".
// A spawn starts more probes. Each COUNT begins a program, for which an upper-case key is a
// variable and the key "sh" is a script to run first.

#include "attrs/info.hpp"
#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/host_name.hpp"

#include <fmt/core.h>
#include <pmix_tool.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace {

using namespace allot;
using Words = std::vector<std::string_view>;

std::string text_of(const pmix_info_t& info) {
    if (info.value.type == PMIX_STRING)
        return std::string{read_text(info)};
    const pmix_data_type_t type = info.value.type;
    const bool is_count = type == PMIX_UINT32 || type == PMIX_UINT64 || type == PMIX_SIZE;
    return is_count ? std::to_string(read_integer(info)) : "";
}

std::string answer_line(pmix_status_t status, Infos infos) {
    std::string line = std::to_string(status);
    for (const pmix_info_t& info : infos)
        line += fmt::format("\t{}={}", key_of(info), text_of(info));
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

struct Program {
    int count = 0;
    process::Words command;
    process::Words environment;
    InfoArray infos;
    std::vector<char*> argv;
    std::vector<char*> env;

    void set(std::string_view key, std::string_view value) {
        if (key == "sh")
            command.insert(command.begin(), {"sh", "-c", fmt::format("{}\nexec $0 $1", value)});
        else if (std::isupper(key[0]) != 0)
            process::set_variable(environment, key, value);
        else
            infos.add(key, value);
    }

    pmix_app_t app() {
        argv = process::pointers_to(command);
        env = process::pointers_to(environment);
        return {argv[0], argv.data(), env.data(), nullptr, count, infos.data(), infos.size()};
    }
};

std::string spawn(const Words& words, const process::Words& own_command) {
    InfoArray job;
    std::deque<Program> programs;
    for (std::string_view word : std::span{words}.subspan(1)) {
        const std::string_view key = take_until(word, '=');
        if (const auto count = to_integer(key))
            programs.push_back({static_cast<int>(*count), own_command});
        else if (programs.empty())
            job.add(key, word);
        else
            programs.back().set(key, word);
    }
    std::vector<pmix_app_t> apps;
    apps.reserve(programs.size());
    for (Program& program : programs)
        apps.push_back(program.app());
    pmix_nspace_t nspace{};
    return std::to_string(PMIx_Spawn(job.data(), job.size(), apps.data(), apps.size(), nspace));
}

/// Answer lines, from PMIx's thread to the main one.
class Events {
public:
    void add(std::string line) {
        const std::scoped_lock lock{mutex_};
        lines_.push_back(std::move(line));
        arrived_.notify_one();
    }

    std::string take() {
        std::unique_lock lock{mutex_};
        arrived_.wait(lock, [this] { return !lines_.empty(); });
        std::string line = std::move(lines_.front());
        lines_.pop_front();
        return line;
    }

private:
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<std::string> lines_;
} events;

void on_event(std::size_t /*handler*/, pmix_status_t event, const pmix_proc_t* /*source*/,
              pmix_info_t info[], std::size_t ninfo, pmix_info_t* /*results*/,
              std::size_t /*nresults*/, pmix_event_notification_cbfunc_fn_t done, void* cbdata) {
    events.add(answer_line(event, infos_of(info, ninfo)));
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

int obey(FILE* test, const process::Words& own_command) {
    std::array<char, 4096> line{};
    while (std::fgets(line.data(), line.size(), test) != nullptr) {
        const Words words = split(line.data(), '\t');
        if (words[0] == "exit")
            return static_cast<int>(to_integer(words[1]).value());
        const std::string answer = words[0] == "allocate" ? allocate(words)
                                   : words[0] == "query"  ? query(words)
                                   : words[0] == "spawn"  ? spawn(words, own_command)
                                                          : events.take();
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
    std::array<pmix_status_t, 7> codes{
        ALLOT_EVENT_WARNING, ALLOT_EVENT_EXPIRED, ALLOT_EVENT_WAITING,   ALLOT_EVENT_PREEMPTED,
        ALLOT_EVENT_SHRINK,  ALLOT_EVENT_OFFER,   ALLOT_EVENT_NODES_LOST};
    PMIx_Register_event_handler(codes.data(), codes.size(), nullptr, 0, on_event, nullptr, nullptr);
    dprintf(fileno(test), "%u %d %s\n", self.rank, getpid(), process::short_host_name().c_str());

    const int code = obey(test, {argv[0], argv[1]});
    if (is_tool)
        _exit(code); // PMIx 4's PMIx_tool_finalize reads freed memory
    PMIx_Finalize(nullptr, 0);
    return code;
}
