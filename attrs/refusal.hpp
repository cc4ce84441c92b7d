#pragma once

#include <pmix_common.h>

#include <stdexcept>
#include <string>

namespace allot {

/// The status for the reply, and one sentence for the status query.
class Refusal : public std::runtime_error {
public:
    Refusal(pmix_status_t status, const std::string& reason)
        : std::runtime_error(reason), status_(status) {}

    pmix_status_t status() const { return status_; }

private:
    pmix_status_t status_;
};

} // namespace allot
