#include "test/proof/generate.hpp"

#include "test/proof/links.hpp"

#include <algorithm>

namespace allot::proof {
namespace {

/// Up to four further switches, linked at random to each other, to hosts and to groups.
void add_network(Dice& dice, std::vector<Spot>& spots) {
    std::vector<std::string> switches;
    for (int count = dice.between(1, 4); count > 0; --count)
        switches.push_back("spine" + std::to_string(count));
    for (const std::string& from : switches)
        for (const std::string& to : switches)
            if (from < to && dice.percent(40))
                spots[0].links.push_back({to, 0, from});
    for (const Spot& spot : spots)
        if (spot.type == "switch")
            switches.push_back(spot.name);
    const int of_hosts = dice.one_of<int>({0, 30, 90});
    for (Spot& spot : spots)
        for (int chance = spot.type == "switch" ? 70
                          : spot.is_host()      ? of_hosts
                                                : 0;
             dice.percent(chance); chance /= 3)
            spot.links.push_back({dice.one_of(switches)});
}

void add_hop_terms(Dice& dice, const Tree& tree, Jobspec& jobspec) {
    if (dice.percent(60))
        jobspec.max_hops = dice.one_of<int>({0, 1, 1, 1, 2, 2, 3, 4});
    const auto has_link = [](const Spot& spot) {
        return spot.type != "gpu" && !spot.links.empty();
    };
    if (dice.percent(35) &&
        (tree.of_type("switch").any() || std::ranges::any_of(tree.spots(), has_link)))
        jobspec.near = "switch";
}

void link_at_random(Dice& dice, std::vector<Spot>& spots, const std::vector<int>& gpus) {
    const int direct = dice.one_of<int>({0, 25, 40, 60, 100});
    const int switched = dice.one_of<int>({0, 0, 0, 50, 100});
    for (const int gpu : gpus) {
        if (dice.percent(switched))
            spots[gpu].links.push_back({gpu_switch, dice.between(1, 2)});
        for (const int other : gpus)
            if (gpu < other && dice.percent(direct))
                spots[gpu].links.push_back({spots[other].name, dice.between(1, 3)});
    }
}

void add_gpu_node(Dice& dice, std::vector<Spot>& spots, int parent, int rank) {
    const auto add = [&](int around, const std::string& type, int id) {
        spots.push_back({around, type, type + std::to_string(id), id});
        return static_cast<int>(spots.size()) - 1;
    };
    const int node = add(parent, "node", rank);
    spots[node].rank = rank;
    const int sockets = dice.between(0, 2);
    std::vector<int> gpus;
    for (int socket = 0, cores = 0; socket < std::max(sockets, 1); ++socket) {
        const int around = sockets == 0 ? node : add(node, "socket", socket);
        for (int left = dice.between(1, 3); left > 0; --left)
            add(around, "core", cores++);
        for (int left = sockets == 2 ? dice.between(1, 3) : dice.between(2, 5); left > 0; --left) {
            gpus.push_back(add(around, "gpu", static_cast<int>(gpus.size())));
            spots.back().down = dice.percent(3);
            spots.back().properties.assign(dice.percent(70), "fast");
        }
    }
    link_at_random(dice, spots, gpus);
}

Count random_count(Dice& dice, int most, int ranges) {
    const int least = dice.between(1, most);
    return {least, dice.percent(ranges) ? least + dice.between(1, 3) : least};
}

Request slot_of(std::vector<Request> with, Count count = {}) {
    return {.type = "slot", .count = std::move(count), .with = std::move(with), .label = "s"};
}

Request random_gpu_request(Dice& dice, const Tree& tree) {
    Request gpus{"gpu", random_count(dice, 3, 8)};
    if (dice.percent(15))
        gpus.constraints = {.op = Constraint::Op::properties, .values = {"fast"}};
    const Request core{"core"};
    const bool has_sockets = tree.of_type("socket").any();
    Request slot = slot_of({core, gpus}, random_count(dice, 2, 8));
    switch (dice.between(has_sockets ? 1 : 3, 8)) {
    case 1:
        return {"socket", {}, {slot}};
    case 2:
        return {"node",
                {},
                {dice.percent(50) ? Request{"socket"} : Request{"socket", {}, {core}}, gpus}};
    case 3:
        return {"node", random_count(dice, 2, 8), {gpus}, dice.percent(25)};
    case 4:
        return {"node", {}, {slot, slot_of({gpus})}, dice.percent(25)};
    case 5:
        return slot_of({{"node", {}, {gpus}, dice.percent(25)}});
    default:
        return slot;
    }
}

Request random_fed_slot(Dice& dice, const Tree& tree, int ranges) {
    const Request cores{"core", Count::exactly(dice.between(1, 2))};
    Request slot = slot_of({}, random_count(dice, 3, ranges));
    if (dice.percent(45))
        slot.with.push_back(slot_of({cores}));
    else if (dice.percent(50))
        slot.with.push_back({"node", Count::exactly(dice.percent(85) ? 1 : 2)});
    else
        slot.with.push_back({"node", {}, {cores}, false});
    if (tree.of_type("ssd").any() && dice.percent(20))
        slot.with.push_back({"ssd"});
    const bool has_bandwidth = tree.of_type("filesystem").any() && dice.percent(60);
    if (has_bandwidth)
        slot.with.push_back({"filesystem", Count::exactly(dice.between(1, 2))});
    if (!has_bandwidth || dice.percent(70))
        slot.with.push_back({"watts", Count::exactly(dice.between(1, 3))});
    return slot;
}

} // namespace

Tree random_network(Dice& dice) {
    std::vector<Spot> spots;
    for (int least = dice.between(2, 5); std::ranges::count_if(spots, &Spot::is_host) < least;)
        spots = random_tree(dice).spots();
    const bool racks_are_switches = dice.percent(65);
    for (Spot& spot : spots)
        if (spot.type == "rack" && racks_are_switches)
            spot.type = "switch";
    if (!racks_are_switches || dice.percent(70))
        add_network(dice, spots);
    return Tree(std::move(spots));
}

Jobspec random_job_with_hops(Dice& dice, const Tree& tree) {
    Jobspec jobspec = random_jobspec(dice, tree);
    if (dice.percent(30))
        jobspec.resources = {dice.percent(50) ? Request{"node", random_count(dice, 3, 25)}
                                              : slot_of({{"core"}}, random_count(dice, 6, 25))};
    add_hop_terms(dice, tree, jobspec);
    return jobspec;
}

Tree random_gpu_nodes(Dice& dice) {
    std::vector<Spot> spots{{outside, "cluster", "cluster0"}};
    const int usual = dice.between(1, 1'000'000);
    for (int rank = 0, nodes = dice.between(1, 4), parent = 0; rank < nodes; ++rank) {
        if (dice.percent(30)) {
            parent = static_cast<int>(spots.size());
            spots.push_back({0, "switch", "switch" + std::to_string(rank), rank});
        }
        Dice of_node(dice.percent(60) ? usual : dice.between(1, 1'000'000));
        add_gpu_node(of_node, spots, parent, rank);
    }
    return Tree(std::move(spots));
}

Jobspec random_gpu_sets(Dice& dice, const Tree& tree) {
    Jobspec jobspec;
    do
        jobspec.resources.push_back(random_gpu_request(dice, tree));
    while (jobspec.resources.size() < 3 && dice.percent(30));
    if (dice.percent(8))
        jobspec.resources.push_back(slot_of({{.type = "gpu", .share = random_share(dice)}}));
    jobspec.gpus_linked = dice.percent(50);
    add_locality(dice, tree, jobspec);
    if (dice.percent(15))
        add_hop_terms(dice, tree, jobspec);
    return jobspec;
}

Tree random_feeds(Dice& dice) {
    std::vector<Spot> spots = random_network(dice).spots();
    for (const std::string type : {"watts", "filesystem"}) {
        const int first = static_cast<int>(spots.size());
        const int pools = type == "watts" || dice.percent(40) ? dice.between(1, 3) : 0;
        for (int id = 0; id < pools; ++id)
            spots.push_back({.parent = 0,
                             .type = type,
                             .name = type + std::to_string(id),
                             .id = id,
                             .unit = "units",
                             .size = dice.between(2, 9),
                             .down = dice.percent(3),
                             .feeds = std::vector<std::string>{}});
        for (int vertex = 0; vertex < first && pools > 0; ++vertex)
            if (auto& fed = spots[first + dice.between(0, pools - 1)].feeds;
                fed && spots[vertex].is_host() && dice.percent(92))
                fed->push_back(spots[vertex].name);
    }
    // Cores outside the nodes need no feeding.
    const Tree tree(spots);
    for (const int core : members(tree.of_type("core")))
        if (!tree[tree.location_of(core)].is_host())
            spots[core].type = spots[core].name = "controller";
    return Tree(std::move(spots));
}

Jobspec random_fed_slots(Dice& dice, const Tree& tree) {
    const bool is_alone = dice.percent(65);
    Jobspec jobspec{.resources = {random_fed_slot(dice, tree, is_alone ? 25 : 0)}};
    if (!is_alone)
        jobspec.resources.push_back(dice.percent(60)   ? random_fed_slot(dice, tree, 0)
                                    : dice.percent(50) ? Request{"watts"}
                                                       : Request{"core"});
    add_locality(dice, tree, jobspec);
    if (dice.percent(15))
        add_hop_terms(dice, tree, jobspec);
    return jobspec;
}

} // namespace allot::proof
