#pragma once

#include "matcher/text/error.hpp"
#include "test/support/suite.hpp"

#include <string>
#include <string_view>

namespace allot::test {

/// An input, and all that it gives; or, after a '!', part of the message that refuses it.
struct Row {
    std::string_view input;
    std::string_view expected;
};

template <typename Action>
std::string outcome(Action action) {
    try {
        return action();
    } catch (const InputError& error) {
        return std::string("!") + error.what();
    }
}

template <typename Read>
void check_row(const Row& row, Read read) {
    const std::string actual = outcome([&] { return std::string(read(row.input)); });
    if (row.expected.starts_with('!') && actual.starts_with('!'))
        ASSERT_CONTAINS(actual, row.expected.substr(1));
    else
        ASSERT_TEXT(actual, row.expected);
}

template <typename Words>
std::string joined(const Words& words) {
    std::string text;
    for (const auto& word : words)
        text.append(text.empty() ? "" : " ").append(word);
    return text;
}

} // namespace allot::test
