#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot::process {

/// A program and its arguments, or the "NAME=value" entries of an environment.
using Words = std::vector<std::string>;

/// Copies a list that ends with a null pointer. A null list is empty.
Words words_of(const char* const* list);
/// Each word ends with a zero byte.
Words words_in(const std::string& bytes);
/// Cuts a text at its blanks. Quotes mean nothing.
Words split_words(std::string_view text);
/// As exec takes them. They point into `words`.
std::vector<char*> pointers_to(const Words& words);

/// A variable of this process's environment.
inline std::string variable(const char* name, const char* if_unset = "") {
    const char* value = std::getenv(name);
    return value != nullptr ? value : if_unset;
}

Words own_environment();
void replace_own_environment(const Words& environment);
std::optional<std::string> find_variable(const Words& environment, std::string_view name);
void set_variable(Words& environment, std::string_view name, std::string_view value);
/// The same, for "NAME=value".
void assign(Words& environment, const std::string& entry);
void unset_variable(Words& environment, std::string_view name);

/// As exec would, with this PATH. Empty if it would find none.
std::string find_program(const std::string& program, std::string_view path);

/// The full path of the running program.
std::string own_path();

} // namespace allot::process
