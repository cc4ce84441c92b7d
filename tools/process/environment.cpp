#include "tools/process/environment.hpp"

#include "matcher/text/words.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

namespace allot::process {
namespace {

auto assigns(std::string_view name) {
    return [name](std::string_view entry) {
        return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
    };
}

} // namespace

Words words_of(const char* const* list) {
    Words words;
    for (; list != nullptr && *list != nullptr; ++list)
        words.emplace_back(*list);
    return words;
}

Words words_in(const std::string& bytes) {
    Words words;
    for (std::size_t at = 0; at < bytes.size(); at += words.back().size() + 1)
        words.emplace_back(&bytes[at]);
    return words;
}

Words split_words(std::string_view text) {
    Words words;
    for (text = trim(text); !text.empty();)
        words.emplace_back(take_word(text));
    return words;
}

std::vector<char*> pointers_to(const Words& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (const std::string& word : words)
        pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

Words own_environment() {
    return words_of(environ);
}

void replace_own_environment(const Words& environment) {
    clearenv();
    for (const std::string& entry : environment)
        if (const std::size_t sign = entry.find('='); sign != std::string::npos)
            setenv(entry.substr(0, sign).c_str(), &entry[sign + 1], 1);
}

std::optional<std::string> find_variable(const Words& environment, std::string_view name) {
    const auto entry = std::ranges::find_if(environment, assigns(name));
    if (entry == environment.end())
        return std::nullopt;
    return entry->substr(name.size() + 1);
}

void set_variable(Words& environment, std::string_view name, std::string_view value) {
    unset_variable(environment, name);
    environment.emplace_back(name).append("=").append(value);
}

void assign(Words& environment, const std::string& entry) {
    unset_variable(environment, std::string_view{entry}.substr(0, entry.find('=')));
    environment.push_back(entry);
}

void unset_variable(Words& environment, std::string_view name) {
    std::erase_if(environment, assigns(name));
}

std::string find_program(const std::string& program, std::string_view path) {
    if (program.find('/') != std::string::npos)
        return program;
    while (!path.empty())
        if (std::string file = std::filesystem::path{take_until(path, ':')} / program;
            access(file.c_str(), X_OK) == 0)
            return file;
    return "";
}

std::string own_path() {
    return std::filesystem::read_symlink("/proc/self/exe");
}

} // namespace allot::process
