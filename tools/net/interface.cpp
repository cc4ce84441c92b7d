#include "tools/net/interface.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/descriptor.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>

#include <array>
#include <memory>

namespace allot::net {
namespace {

bool lies_in(in_addr address, std::string_view subnet) {
    in_addr base{};
    if (inet_pton(AF_INET, std::string(take_until(subnet, '/')).c_str(), &base) != 1)
        return false;
    const std::int64_t bits = subnet.empty() ? 32 : to_integer(subnet).value_or(-1);
    const std::uint64_t difference = ntohl(address.s_addr ^ base.s_addr);
    return bits >= 0 && bits <= 32 && difference >> (32 - bits) == 0;
}

} // namespace

Interface find_interface(const std::string& network) {
    ifaddrs* first = nullptr;
    process::checked(getifaddrs(&first), "cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
    std::string known;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET)
            continue;
        const in_addr address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr)->sin_addr;
        std::array<char, INET_ADDRSTRLEN> text{};
        inet_ntop(AF_INET, &address, text.data(), text.size());
        if (network == entry->ifa_name || lies_in(address, network))
            return {entry->ifa_name, text.data()};
        known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", entry->ifa_name, text.data());
    }
    throw InputError(
        fmt::format("cannot listen on {}: this machine has {}", quote(network), known));
}

} // namespace allot::net
