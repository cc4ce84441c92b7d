#include "test/matcher/search/machine.hpp"

#include "matcher/read/read.hpp"

#include <array>
#include <map>
#include <sstream>
#include <stdexcept>

namespace allot::test {
namespace {

void read_details(const std::string& text, Request& request) {
    std::istringstream words(text);
    std::string word;
    words >> word;
    if (word == "all")
        request.takes_all = true;
    else if (word.starts_with("0."))
        request.share = share_of_gpu(std::stod(word));
    else
        request.count = Count::parse(word);
    while (words >> word)
        if (word == "shared" || word == "whole")
            request.exclusive = word == "whole";
        else if (word == "nearest")
            request.nearest = true;
        else if (word == "uneven")
            request.uneven = true;
        else if (word.starts_with("id="))
            request.ids = IdSet::parse(word.substr(3));
        else if (word == "if" && std::getline(words, word))
            request.constraints = parse_constraint(word);
        else
            request.unit = word;
}

std::vector<Request> read_list(std::istream& in) {
    std::vector<Request> list;
    while (std::isalpha((in >> std::ws).peek()) != 0) {
        Request& request = list.emplace_back();
        std::string details;
        std::getline(in, request.type, '[');
        for (int depth = 1; (depth += (in.peek() == '[') - (in.peek() == ']')) > 0;)
            details += static_cast<char>(in.get());
        in.ignore();
        read_details(details, request);
        if (in.peek() == '(') {
            request.with = read_list(in.ignore());
            in.ignore();
        }
    }
    return list;
}

} // namespace

Jobspec job(std::string_view text) {
    std::istringstream in{std::string(text)};
    Jobspec jobspec{read_list(in)};
    const std::map<std::string, std::string*> types{
        {"within", &jobspec.within}, {"spread", &jobspec.spread}, {"near", &jobspec.near}};
    for (std::string key; (in >> std::ws).peek() == '@' && in.ignore() >> key;)
        if (key == "linked")
            jobspec.gpus_linked = true;
        else if (key == "hops")
            in >> jobspec.max_hops.emplace();
        else
            in >> *types.at(key);
    if (std::string constraint; in.get() == '|' && std::getline(in, constraint))
        jobspec.constraints = parse_constraint(constraint);
    return jobspec;
}

Machine::Machine(const std::string& text)
    : Machine(parse_cluster("version: 1\n" + text, "cluster.yaml")) {}

Machine::Machine(Cluster cluster)
    : cluster_(std::make_shared<Cluster>(std::move(cluster))), matcher_(cluster_),
      occupancy(cluster_) {}

Outcome Machine::allocate(const Jobspec& jobspec) {
    Outcome outcome = match(jobspec);
    const std::vector<Hold> holds = holds_of(*cluster_, outcome.placement);
    if (!occupancy.can_take(holds))
        throw std::logic_error("something is granted twice");
    occupancy.take(holds);
    return outcome;
}

void Machine::release(const Outcome& grant) {
    occupancy.give_back(holds_of(*cluster_, grant.placement));
}

std::string Machine::describe(const Outcome& outcome) const {
    if (outcome.verdict != Verdict::granted)
        return std::string(name_of(outcome.verdict)) + ": " + outcome.reason;

    struct Taken {
        bool whole = false;
        std::map<std::string, IdSet> parts;
        std::map<std::pair<std::string, TypeId>, Amount> pools;
        std::map<std::string, Amount> shares;
    };
    std::map<LocationId, Taken> locations;
    for (const Match& match : outcome.placement.matches) {
        const Vertex vertex{match.location, match.begin};
        const std::string& type = cluster_->types()[cluster_->part(vertex).type].name;
        if (match.use == Use::drawn && type == "gpu")
            locations[match.location].shares[cluster_->name(vertex)] += match.amount;
        else if (match.use == Use::shared && type == "nic")
            locations[match.location].parts[type].add(cluster_->part(vertex).id);
        else if (match.use == Use::drawn)
            locations[match.location]
                .pools[{cluster_->name(vertex), cluster_->part(vertex).type}] += match.amount;
        else if (match.use == Use::whole && match.begin == 0)
            locations[match.location].whole = true;
        else if (match.use == Use::whole)
            for (PartId id = match.begin; id < match.end;) {
                const Part& part = cluster_->part({match.location, id});
                locations[match.location].parts[cluster_->types()[part.type].name].add(part.id);
                id = part.end;
            }
    }
    std::string text;
    for (const auto& [location, taken] : locations) {
        text += (text.empty() ? "" : "; ") + cluster_->location(location).name + ":";
        text += taken.whole ? " whole" : "";
        for (const auto& [type, ids] : taken.parts)
            text += " " + type + ids.text();
        for (const auto& [pool, amount] : taken.pools)
            text += " " + pool.first + "=" + cluster_->types()[pool.second].measure(amount);
        for (const auto& [name, share] : taken.shares)
            text += " " + name + "=" + share_text(share);
    }
    return text;
}

} // namespace allot::test
