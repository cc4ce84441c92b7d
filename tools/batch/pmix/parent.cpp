#include "tools/batch/pmix/parent.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::batch::pmix {
namespace {

/// The next message, or null after the timeout. Throws what the process said last, if it has ended.
Json read_message(Subprocess& borrow, Timeout timeout = {}) {
    std::string last_line;
    while (const std::optional<std::string> line = borrow.read_line(timeout)) {
        if (Json message = try_parse_json(*line); message.is_object())
            return message;
        last_line = *line;
    }
    if (borrow.has_ended())
        throw CommandError("allot borrow", last_line);
    return {};
}

class PmixLease final : public Lease {
public:
    PmixLease(Words command, const Words& environment, const Interrupt& interrupt)
        : command_(std::move(command)), environment_(environment), interrupt_(interrupt) {}
    PmixLease(const PmixLease&) = delete;
    PmixLease& operator=(const PmixLease&) = delete;
    ~PmixLease() override {
        if (borrow_)
            borrow_->finish(0, std::chrono::seconds{10});
    }

    Grant acquire(const ParentNeed& need, const Progress& progress) override {
        command_.insert(command_.end(), {fmt::format("--nodes={}-{}", need.least_nodes, need.nodes),
                                         "--among=" + hostlist_of(need.candidates)});
        borrow_.emplace(command_, environment_, &interrupt_);
        Json message;
        while (!(message = read_message(*borrow_)).contains("granted"))
            progress("the parent says: " + message.value("waiting", ""));
        held_ = nodes_in(message["granted"].get<std::string>());
        return {held_, message.at("description"), message.at("deadline")};
    }

    Loss wait_for_loss(Timeout timeout) override {
        const Json message = read_message(*borrow_, timeout);
        if (!message.contains("lost"))
            return {};
        Loss loss{nodes_in(message["lost"].get<std::string>()), message.at("reason")};
        std::erase_if(held_, [&](auto& node) { return loss.nodes.contains(node); });
        return loss;
    }

    std::optional<Grant> keep_only(const Nodes& kept) override {
        Nodes leaving = std::exchange(held_, kept);
        std::erase_if(leaving, [&](auto& node) { return kept.contains(node); });
        if (!leaving.empty())
            borrow_->write(hostlist_of(leaving) + '\n');
        return std::nullopt;
    }

private:
    Words command_;
    const Words& environment_;
    const Interrupt& interrupt_;
    std::optional<Subprocess> borrow_;
    Nodes held_;
};

} // namespace

PmixParent::PmixParent(const std::string& server, const Words& attributes)
    : command_{allot_program(), "borrow", "--server=" + server},
      environment_(process::own_environment()) {
    for (const std::string& attribute : attributes) {
        if (attribute.starts_with('-') || attribute.find('=') == std::string::npos)
            throw InputError(fmt::format("with --parent, --parent-option takes an attribute such "
                                         "as pmix.alloc.queue=big, and not {}",
                                         quote(attribute)));
        command_.push_back("--attribute=" + attribute);
    }
}

std::string PmixParent::offer() const {
    Subprocess borrow(command_, environment_, nullptr);
    const Json message = read_message(borrow, std::chrono::seconds{60});
    if (!message.contains("offer"))
        throw std::runtime_error("the parent does not answer");
    return message["offer"];
}

std::unique_ptr<Lease> PmixParent::lease(const Interrupt& interrupt) {
    return std::make_unique<PmixLease>(command_, environment_, interrupt);
}

} // namespace allot::batch::pmix
