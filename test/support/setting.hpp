#pragma once

#include <cstdlib>
#include <string>

namespace allot::test {

/// A number from the environment, with which a user asks for a longer run or another one.
inline int setting(const char* variable, int usual) {
    const char* asked = std::getenv(variable);
    return asked ? std::stoi(asked) : usual;
}

} // namespace allot::test
