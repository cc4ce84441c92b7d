#include "tools/cli/remote/link_lines.hpp"

#include "matcher/graph/route.hpp"
#include "matcher/text/idset.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

Route route_in(const OrderedJson& linked) {
    const OrderedJson& bandwidth = linked.at("bandwidth_mbit_s");
    return {linked.at("hops"), bandwidth.is_null() ? 0 : bandwidth.get<Amount>()};
}

std::string route_text(Route route) {
    return fmt::format("{}, {}", route.hops == 0 ? "direct" : "up to " + counted(route.hops, "hop"),
                       route.bandwidth == 0 ? "bandwidth unknown"
                                            : "at least " + format_bandwidth(route.bandwidth));
}

} // namespace

std::string link_lines(const OrderedJson& links) {
    std::string lines;
    if (links.at("linked") == true && links.at("hops") != 0)
        lines = fmt::format("between nodes: {}\n", route_text(route_in(links)));

    Route worst;
    std::int64_t unlinked = 0;
    for (const OrderedJson& slot : links.at("slots"))
        if (slot.at("linked") == false)
            ++unlinked;
        else if (IdSet::parse(slot.at("gpus").get<std::string>()).size() > 1)
            worst = worst_of(worst, route_in(slot));
    if (worst != Route{})
        lines += fmt::format("between a slot's GPUs: {}{}\n", route_text(worst),
                             unlinked > 0 ? "; no route in " + counted(unlinked, "slot") : "");
    return lines;
}

} // namespace allot::cli
