#include "test/proof/generate.hpp"

#include <map>

namespace allot::proof {
namespace {

constexpr int most_vertices = 90;

/// Each cluster has only some features, so that each feature is also seen with few others.
class Grower {
public:
    explicit Grower(Dice& dice) : dice_(dice) {}

    std::vector<Spot> grow() {
        add_contents(add(outside, "cluster"), 0);
        std::map<std::pair<int, std::string>, int> next_id;
        std::vector<int> host_of(spots_.size(), outside);
        std::vector<int> hosts;
        for (int vertex = 0; vertex < static_cast<int>(spots_.size()); ++vertex) {
            Spot& spot = spots_[vertex];
            const int around = vertex == 0 ? outside : host_of[spot.parent];
            host_of[vertex] = spot.is_host() ? vertex : around;
            spot.id = next_id[{around, spot.type}]++;
            spot.name = spot.type + std::to_string(spot.id);
            spot.down = vertex != 0 && dice_.percent(down_);
            if (spot.is_host())
                hosts.push_back(vertex);
        }
        const bool ranks_run_backwards = dice_.percent(20);
        for (std::size_t at = 0; at < hosts.size(); ++at)
            spots_[hosts[at]].rank = ranks_run_backwards ? hosts.size() - 1 - at : at;
        return spots_;
    }

private:
    /// How often a feature occurs in this cluster: `chance`, or never.
    int feature(int clusters_with_it, int chance) {
        return dice_.percent(clusters_with_it) ? chance : 0;
    }

    int add(int parent, const std::string& type) {
        Spot spot{.parent = parent, .type = type};
        const int chance = spot.is_host() ? 40 : tagged_;
        if (dice_.percent(chance))
            spot.properties.emplace_back("fast");
        if (dice_.percent(chance))
            spot.properties.emplace_back(dice_.percent(50) ? "gen=1" : "gen=2");
        spots_.push_back(spot);
        return static_cast<int>(spots_.size()) - 1;
    }

    void maybe_pool(int chance, int parent, const std::string& type, const std::string& unit) {
        for (; dice_.percent(chance); chance /= 4) {
            Spot& pool = spots_[add(parent, type)];
            pool.unit = unit;
            pool.size = dice_.between(1, 6);
        }
    }

    void add_cores(int parent, int count) {
        for (; count > 0; --count) {
            const int core = add(parent, "core");
            for (int left = dice_.percent(threads_) ? dice_.between(1, 2) : 0; left > 0; --left)
                add(core, "hwthread");
        }
    }

    /// A node's inside, or a socket's or a NUMA domain's.
    void add_hardware(int parent, int depth) {
        const bool divided = depth < 2 && dice_.percent(depth == 0 ? sockets_ : domains_);
        if (divided) {
            const char* type = depth == 0 || dice_.percent(nested_) ? "socket" : "numa";
            repeat(dice_.between(1, 2), [&] { add_hardware(add(parent, type), depth + 1); });
        }
        if (!divided || dice_.percent(10))
            add_cores(parent, dice_.between(1, depth == 0 ? 5 : 3));
        for (int left = 2; left > 0 && dice_.percent(divided ? gpus_ / 3 : gpus_); --left)
            add(parent, "gpu");
        for (int left = 2; left > 0 && dice_.percent(nics_); --left)
            add(parent, "nic");
        maybe_pool(divided ? memory_ / 4 : memory_, parent, "memory", "GiB");
    }

    void add_host(int parent) {
        const bool stores = dice_.percent(storage_nodes_);
        const int host = add(parent, stores ? "storage_node" : "node");
        add_hardware(host, stores ? 2 : 0);
        maybe_pool(stores ? 90 : local_storage_, host, "ssd", "GiB");
    }

    void add_contents(int parent, int depth) {
        const bool divided = depth < 2 && dice_.percent(depth == 0 ? 70 : chassis_);
        if (divided) {
            const char* type = depth == 0 || dice_.percent(nested_) ? "rack" : "chassis";
            repeat(dice_.between(1, 3 - depth),
                   [&] { add_contents(add(parent, type), depth + 1); });
        }
        if (!divided || dice_.percent(15))
            repeat(dice_.between(1, depth == 0 ? 5 : 3), [&] { add_host(parent); });
        for (int chance = divided ? rabbits_ / 8 : rabbits_; dice_.percent(chance); chance /= 4) {
            const int rabbit = add(parent, "rabbit");
            maybe_pool(95, rabbit, "ssd", "GiB");
            add_cores(rabbit, dice_.percent(10) ? 1 : 0);
        }
        maybe_pool(shared_storage_, parent, "ssd", "GiB");
        maybe_pool(power_, parent, "power", "W");
    }

    /// Adds `count` subtrees, often copying the one before, since the matcher folds like hardware.
    template <typename Add>
    void repeat(int count, Add add_one) {
        int last = static_cast<int>(spots_.size());
        for (add_one(); --count > 0 && spots_.size() < most_vertices / 2;) {
            const int end = static_cast<int>(spots_.size());
            if (dice_.percent(alike_)) {
                for (int vertex = last; vertex < end; ++vertex) {
                    spots_.push_back(spots_[vertex]);
                    spots_.back().parent += vertex == last ? 0 : end - last;
                }
            } else {
                add_one();
            }
            last = end;
        }
    }

    Dice& dice_;
    std::vector<Spot> spots_;
    int alike_ = feature(75, 65);
    int sockets_ = feature(55, 80);
    int domains_ = feature(30, 50);
    int threads_ = feature(15, 80);
    int nested_ = feature(30, 60);
    int gpus_ = feature(70, 55);
    int memory_ = feature(60, 85);
    int nics_ = feature(25, 45);
    int chassis_ = feature(25, 50);
    int rabbits_ = feature(45, 80);
    int storage_nodes_ = feature(20, 30);
    int local_storage_ = feature(25, 60);
    int shared_storage_ = feature(30, 50);
    int power_ = feature(10, 60);
    int tagged_ = feature(50, 25);
    int down_ = feature(30, 5);
};

} // namespace

Tree random_tree(Dice& dice) {
    for (;;) {
        std::vector<Spot> spots = Grower(dice).grow();
        if (spots.size() <= most_vertices)
            return Tree(std::move(spots));
    }
}

} // namespace allot::proof
