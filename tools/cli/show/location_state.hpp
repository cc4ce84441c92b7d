#pragma once

#include "tools/cli/show/picture.hpp"

namespace allot::cli {

using Gauges = std::map<TypeId, Gauge>;

/// One location, and the state of each of its parts.
class LocationState {
public:
    LocationState(const Cluster& cluster, LocationId location, const LocationUsage& usage)
        : cluster_(cluster), location_(location), parts_(cluster.layout_of(location).parts),
          usage_(usage) {}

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
        for (PartId inner = part; !usage_.whole.empty() && inner < parts_[part].end; ++inner)
            if (usage_.whole[inner].holder != nobody)
                return usage_.whole[inner];
        return shares_of(part) > 0 ? draws_on(part).begin()->first.second : Mark{};
    }

    /// The millionths of a GPU that are held as shares.
    Amount shares_of(PartId part) const { return type(part).is_pool() ? 0 : drawn_from(part); }

    Status status(PartId part) const {
        const Mark mark = mark_in(part);
        if (parts_[part].down || (mark.holder == nobody && cluster_.kind_of(location_).down))
            return {State::down};
        if (mark.holder != nobody)
            return {State::held, mark.holder};
        return {usage_.drained ? State::drained : State::free};
    }

    void measure(PartId part, Gauge& gauge) const {
        gauge.type = parts_[part].type;
        if (!type(part).is_pool()) {
            ++gauge.shares[status(part)];
            return;
        }
        for (const auto& [draw, amount] : draws_on(part))
            gauge.shares[{State::held, draw.second.holder}] += amount;
        if (const Amount left = parts_[part].size - drawn_from(part); left > 0)
            gauge.shares[status(part)] += left;
    }

    /// Adds every part that is no row, and the location itself if it is a host.
    void measure_all(Gauges& gauges) const {
        if (cluster_.is_host(location_)) {
            Gauge& hosts = gauges[parts_[0].type];
            hosts.type = parts_[0].type;
            ++hosts.shares[usage_.whole.empty() ? status(0) : Status{State::held, others}];
        }
        for (PartId part = 1; part < parts_.size(); ++part)
            if (!is_row(part))
                measure(part, gauges[parts_[part].type]);
    }

private:
    struct Draws {
        using Iterator = decltype(LocationUsage::drawn)::const_iterator;
        Iterator first, last;

        Iterator begin() const { return first; }
        Iterator end() const { return last; }
    };

    Amount drawn_from(PartId part) const {
        Amount total = 0;
        for (const auto& [draw, amount] : draws_on(part))
            total += amount;
        return total;
    }

    Draws draws_on(PartId part) const {
        return {usage_.drawn.lower_bound({part, {others}}),
                usage_.drawn.lower_bound({part + 1, {others}})};
    }

    bool is_thread_of_core(PartId part) const {
        return type(part).name == "hwthread" && type(parts_[part].parent).name == "core";
    }

    bool has_split_core() const {
        for (PartId part = 1; part < usage_.whole.size(); ++part)
            if (is_thread_of_core(part) && usage_.at(part) != usage_.at(parts_[part].parent))
                return true;
        return false;
    }

    const Cluster& cluster_;
    LocationId location_;
    const std::vector<Part>& parts_;
    const LocationUsage& usage_;
};

} // namespace allot::cli
