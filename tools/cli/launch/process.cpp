#include "tools/cli/launch/process.hpp"

#include "matcher/text/words.hpp"
#include "tools/cli/command.hpp"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace allot::cli {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words)
        pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

Failure cannot_run(const std::string& program, int error) {
    return {error == ENOENT ? 127 : 126,
            fmt::format("cannot run {}: {}", quote(program), std::strerror(error))};
}

std::string read_to_end(int file) {
    std::string text;
    std::array<char, 65536> block{};
    for (ssize_t size = 0; (size = read(file, block.data(), block.size())) > 0;)
        text.append(block.data(), static_cast<std::size_t>(size));
    close(file);
    return text;
}

} // namespace

std::string own_path() {
    return std::filesystem::read_symlink("/proc/self/exe");
}

void become(const std::vector<std::string>& words) {
    execvp(words[0].c_str(), pointers_to(words).data());
    throw cannot_run(words[0], errno);
}

std::string output_of(const std::vector<std::string>& words) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw cannot_run(words[0], errno);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    pid_t pid = 0;
    const int error =
        posix_spawnp(&pid, words[0].c_str(), &files, nullptr, pointers_to(words).data(), environ);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    std::string output = read_to_end(ends[0]);
    if (error != 0)
        throw cannot_run(words[0], error);

    int status = 0;
    waitpid(pid, &status, 0);
    if (status != 0)
        throw Failure(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                      fmt::format("{} failed", quote(words[0])));
    return output;
}

} // namespace allot::cli
