#pragma once

#include "tools/cli/show/picture.hpp"

namespace allot::cli {

using Gauges = std::map<TypeId, Gauge>;

/// One location, and the state of each of its parts.
class LocationState {
public:
    LocationState(const Cluster& cluster, LocationId location, const Coat& coat)
        : cluster_(cluster), location_(location), parts_(cluster.layout_of(location).parts),
          coat_(coat) {}

    const std::vector<Part>& parts() const { return parts_; }
    const Type& type(PartId part) const { return cluster_.types()[parts_[part].type]; }

    /// Sockets and rabbits are rows. Cores and NICs are single things, whatever they contain.
    bool is_row(PartId part) const {
        return part == 0 || (parts_[part].end > part + 1 && type(part).name != "core" &&
                             type(part).name != "nic");
    }

    PartId row_of(PartId part) const { return is_row(part) ? part : row_of(parts_[part].parent); }

    /// Threads stand in for cores once some core is held in part.
    std::vector<PartId> shown_parts() const {
        const bool by_thread = has_split_core();
        std::vector<PartId> shown;
        for (PartId part = 1; part < parts_.size(); ++part) {
            const bool hidden = by_thread ? type(part).name == "core" : is_thread_of_core(part);
            if (!is_row(part) && !hidden)
                shown.push_back(part);
        }
        return shown;
    }

    /// The first mark on the part or in it.
    Mark mark_in(PartId part) const {
        for (PartId inner = part; !coat_.whole.empty() && inner < parts_[part].end; ++inner)
            if (coat_.whole[inner].holder != nobody)
                return coat_.whole[inner];
        return {};
    }

    Ink ink(PartId part) const {
        const Mark mark = mark_in(part);
        if (parts_[part].down || (mark.holder == nobody && cluster_.kind_of(location_).down))
            return {Tone::down};
        if (mark.holder != nobody)
            return {Tone::held, mark.holder};
        return {coat_.drained ? Tone::drained : Tone::free};
    }

    void measure(PartId part, Gauge& gauge) const {
        gauge.type = parts_[part].type;
        Amount left = type(part).is_pool() ? parts_[part].size : 1;
        for (auto draw = coat_.drawn.lower_bound({part, {others}});
             draw != coat_.drawn.end() && draw->first.first == part; ++draw) {
            gauge.shares[{Tone::held, draw->first.second.holder}] += draw->second;
            left -= draw->second;
        }
        if (left > 0)
            gauge.shares[ink(part)] += left;
    }

    /// Adds every part that is no row, and the location itself if it is a host.
    void measure_all(Gauges& gauges) const {
        if (cluster_.is_host(location_)) {
            Gauge& hosts = gauges[parts_[0].type];
            hosts.type = parts_[0].type;
            ++hosts.shares[coat_.whole.empty() ? ink(0) : Ink{Tone::held, others}];
        }
        for (PartId part = 1; part < parts_.size(); ++part)
            if (!is_row(part))
                measure(part, gauges[parts_[part].type]);
    }

private:
    bool is_thread_of_core(PartId part) const {
        return type(part).name == "hwthread" && type(parts_[part].parent).name == "core";
    }

    bool has_split_core() const {
        for (PartId part = 1; part < coat_.whole.size(); ++part)
            if (is_thread_of_core(part) && coat_.at(part) != coat_.at(parts_[part].parent))
                return true;
        return false;
    }

    const Cluster& cluster_;
    LocationId location_;
    const std::vector<Part>& parts_;
    const Coat& coat_;
};

} // namespace allot::cli
