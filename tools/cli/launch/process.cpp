#include "tools/cli/launch/process.hpp"

#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/host/descriptor.hpp"
#include "tools/host/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>

#include <array>
#include <cstring>
#include <filesystem>

namespace allot::cli {
namespace {

pid_t spawn_writing_to(host::Descriptor output, const std::vector<std::string>& words) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
    pid_t pid = 0;
    const int error = posix_spawnp(&pid, words[0].c_str(), &files, nullptr,
                                   host::pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0)
        throw cannot_run(words[0], error);
    return pid;
}

} // namespace

Failure cannot_run(const std::string& program, int error) {
    constexpr int cannot_execute = 126;
    constexpr int no_such_program = 127;
    return {error == ENOENT ? no_such_program : cannot_execute,
            fmt::format("cannot run {}: {}", quote(program), std::strerror(error))};
}

std::string own_path() {
    return std::filesystem::read_symlink("/proc/self/exe");
}

void become(const std::vector<std::string>& words) {
    execvp(words[0].c_str(), host::pointers_to(words).data());
    throw cannot_run(words[0], errno);
}

std::string output_of(const std::vector<std::string>& words) {
    std::array<int, 2> ends{};
    host::checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    const host::Descriptor reading(ends[0]);
    const pid_t pid = spawn_writing_to(host::Descriptor(ends[1]), words);
    std::string output = read_file(fmt::format("/proc/self/fd/{}", reading.get()));
    int status = 0;
    waitpid(pid, &status, 0);
    if (status != 0)
        throw Failure(host::exit_code_in(status), fmt::format("{} failed", quote(words[0])));
    return output;
}

} // namespace allot::cli
