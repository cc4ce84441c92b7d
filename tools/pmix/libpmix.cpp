#include "tools/pmix/libpmix.hpp"

#include <pmix.h>

#include <cctype>
#include <cstdio>

namespace allot::pmix {

Version Version::parse(const char* text) {
    Version version;
    auto& [major, minor, release] = version.numbers;
    char next = 0;
    // NOLINTNEXTLINE(cert-err34-c): the text is libpmix's own.
    if (std::sscanf(text, "OpenPMIx %d.%d.%d%c", &major, &minor, &release, &next) < 3)
        return {};
    version.is_prerelease = std::isalpha(static_cast<unsigned char>(next)) != 0;
    return version;
}

const Version& loaded_version() {
    static const Version loaded = Version::parse(PMIx_Get_version());
    return loaded;
}

bool is_raised_by_peer(Infos event) {
    return find_info(event, "pmix.srvr.internal.notify") != nullptr;
}

} // namespace allot::pmix
