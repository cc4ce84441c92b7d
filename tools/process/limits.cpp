#include "tools/process/limits.hpp"

#include <algorithm>

namespace allot::process {
namespace {

rlimit limit_on(int resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return limit;
}

void set_soft_limit(int resource, rlim_t value) {
    rlimit limit = limit_on(resource);
    limit.rlim_cur = std::min(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

} // namespace

InheritedLimits InheritedLimits::of_this_process() {
    InheritedLimits limits{umask(0)};
    umask(limits.mask);
    std::ranges::transform(resources, limits.soft.begin(),
                           [](int resource) { return limit_on(resource).rlim_cur; });
    return limits;
}

void InheritedLimits::apply() const {
    umask(mask);
    for (std::size_t index = 0; index < resources.size(); ++index)
        set_soft_limit(resources[index], soft[index]);
}

void allow_many_files() {
    set_soft_limit(RLIMIT_NOFILE, RLIM_INFINITY);
}

} // namespace allot::process
