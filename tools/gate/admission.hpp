#pragma once

#include "tools/process/descriptor.hpp"
#include "tools/secret/secret.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace allot::gate {

/// Who may connect to a server, besides its own user on its own machine.
struct AdmissionRules {
    /// Admits every user, but only with a credential of MUNGE, which libpmix then checks.
    bool munge = false;
    bool other_hosts = false;
    /// If there is one, peers on other hosts must satisfy it.
    std::optional<secret::ProofChecker> proofs;
};

/// libpmix would believe whatever uid a peer claims, so this asks the kernel.
class Admission {
public:
    explicit Admission(AdmissionRules rules);

    /// Why the peer that sent this greeting is refused, or nothing if it is admitted.
    std::optional<std::string> refusal(int connection, std::string_view greeting);
    /// What keeps the kernel from saying whose a connection is, if anything does.
    std::optional<std::string> lack_of_kernel() const;

private:
    AdmissionRules rules_;
    process::Descriptor kernel_; ///< stays open, so that it is there when descriptors have run out
};

} // namespace allot::gate
