#pragma once

#include "attrs/reason.hpp"

#include <pmix_common.h>

#include <cstdint>
#include <stdexcept>
#include <string>

namespace allot {

/// The status for the reply, and why, in one sentence.
class Refusal : public std::runtime_error {
public:
    /// Tells apart what PMIx has one status for.
    enum class Kind : std::uint8_t {
        other,
        undecided, ///< the search reached its work limit
        too_late,  ///< it could not end before the cluster does
    };

    Refusal(pmix_status_t status, Reason reason, Kind kind = Kind::other)
        : std::runtime_error(reason.text()), reason_(std::move(reason)), status_(status),
          kind_(kind) {}
    static Refusal undecided(const std::string& reason) {
        return {PMIX_ERR_TIMEOUT, reason, Kind::undecided};
    }
    static Refusal too_late(const std::string& reason) {
        return {PMIX_ERR_OUT_OF_RESOURCE, reason, Kind::too_late};
    }

    const Reason& reason() const { return reason_; }
    pmix_status_t status() const { return status_; }
    Kind kind() const { return kind_; }

private:
    Reason reason_;
    pmix_status_t status_;
    Kind kind_;
};

} // namespace allot
