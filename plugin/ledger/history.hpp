#pragma once

#include "attrs/reason.hpp"
#include "plugin/ledger/allocation.hpp"

#include <deque>
#include <set>
#include <unordered_map>

namespace allot::plugin {

/// How the latest requests and allocations ended. A refusal reaches its caller as a bare status,
/// so the reason waits here for the status query.
class History {
public:
    enum class Fate : std::uint8_t { granted, released, expired, refused, undecided, too_late };

    struct Entry {
        Number number = 0; ///< of what has ended, if it had one
        std::string name;
        std::string nspace;
        Fate fate = Fate::refused;
        std::string status; ///< in words
        /// If not 0, the request changed this allocation, and has whatever status that has.
        Number changed = 0;
        bool succeeded = false; ///< an allocation was released in time, and no step on it failed
        Reason refusal;         ///< the reason in `status`, in its parts; it is not saved

        bool operator==(const Entry&) const = default;
    };
    using Serial = std::uint64_t;
    using Entries = std::map<Serial, Entry>;

    History(std::size_t limit, const Entries& saved);

    void add(Entry entry);
    const Entry* find(Number number) const;
    /// The newest. An empty `nspace` stands for any.
    const Entry* find(const std::string& name, const std::string& nspace) const;

    /// Of the oldest entry that is still kept, and of the next to be added.
    Serial first() const { return first_; }
    Serial next() const { return first_ + entries_.size(); }
    Entries from(Serial serial) const;

private:
    std::size_t limit_;
    std::deque<Entry> entries_;
    Serial first_ = 0;
    std::unordered_map<Number, Serial> by_number_;
    std::set<std::pair<std::string, Serial>> by_name_;
};

} // namespace allot::plugin
