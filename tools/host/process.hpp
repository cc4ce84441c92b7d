#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <string>
#include <vector>

// This process's surroundings, and those of its children, as C++ values.
namespace allot::host {

/// A variable of the environment.
inline std::string variable(const char* name, const char* if_unset = "") {
    const char* value = std::getenv(name);
    return value != nullptr ? value : if_unset;
}

inline std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

/// What `allot gather` calls this host, and what its launcher calls it to allotd.
inline std::string short_host_name() {
    const std::string name = host_name();
    return name.substr(0, name.find('.'));
}

/// As exec and spawn take them. They point into `words`.
inline std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words)
        pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

/// What a shell makes of the status that wait gives.
inline int exit_code_in(int status) {
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace allot::host
