#include "tools/allotd/log.hpp"

#include "plugin/allot.h"

#include <array>
#include <cstdio>
#include <ctime>

namespace allot::allotd {
namespace {

const char* severity(int level) {
    if (level <= ALLOT_LOG_ERROR)
        return "error: ";
    return level == ALLOT_LOG_WARNING ? "warning: " : "";
}

} // namespace

void Log::write(int level, std::string_view line) const noexcept {
    if (level > level_)
        return;
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, sizeof "2000-01-01T00:00:00Z"> stamp{};
    std::strftime(stamp.data(), stamp.size(), "%FT%TZ", gmtime_r(&now, &parts));
    // A log that cannot be written must not stop the allocator.
    std::fprintf(stderr, "%s %s%.*s\n", stamp.data(), severity(level),
                 static_cast<int>(line.size()), line.data());
}

} // namespace allot::allotd
