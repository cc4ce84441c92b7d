#pragma once

#include "tools/batch/parent.hpp"

namespace allot::batch::pmix {

/// Any PMIx scheduler, such as another allotd. A PMIx server cannot be a tool of a second one, so
/// each lease is an `allot borrow` process. That prints one JSON object on each line:
///
///     {"waiting": REASON}    {"granted": HOSTLIST, "description": TEXT, "deadline": TIME}
///     {"lost": HOSTLIST, "reason": TEXT}    {"offer": TEXT}
///
/// It reads host lists to give back, one on each line, and gives back the rest when its input ends.
class PmixParent final : public ParentScheduler {
public:
    /// `attributes` are "KEY=VALUE", and go into every request.
    PmixParent(const std::string& server, const Words& attributes);

    std::string offer() const override;
    std::unique_ptr<Lease> lease(const Interrupt& interrupt) override;

private:
    Words command_;
    /// From before this process became a server with a secret of its own.
    Words environment_;
};

} // namespace allot::batch::pmix
