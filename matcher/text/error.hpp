#pragma once

#include <stdexcept>

namespace allot {

/// Input that is malformed, contradictory or past a limit. The message names the file and place,
/// or the attribute, and whoever throws it has changed nothing.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace allot
