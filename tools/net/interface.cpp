#include "tools/net/interface.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/net/sockets.hpp"
#include "tools/process/descriptor.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <memory>

namespace allot::net {
namespace {

bool lies_in(const std::string& address, std::string_view subnet) {
    in_addr base{};
    if (inet_pton(AF_INET, std::string(take_until(subnet, '/')).c_str(), &base) != 1)
        return false;
    const std::int64_t bits = subnet.empty() ? 32 : to_integer(subnet).value_or(-1);
    const std::uint64_t difference = ntohl(inet_addr(address.c_str()) ^ base.s_addr);
    return bits >= 0 && bits <= 32 && difference >> (32 - bits) == 0;
}

} // namespace

std::vector<Interface> interfaces() {
    ifaddrs* first = nullptr;
    process::checked(getifaddrs(&first), "cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::vector<Interface> all;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next)
        if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET)
            all.push_back({entry->ifa_name,
                           text_of(reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr),
                           (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP});
    return all;
}

Interface find_interface(const std::string& network) {
    std::string known;
    for (const Interface& one : interfaces()) {
        if (network == one.name || lies_in(one.address, network))
            return one;
        known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", one.name, one.address);
    }
    throw InputError(
        fmt::format("cannot listen on {}: this machine has {}", quote(network), known));
}

} // namespace allot::net
