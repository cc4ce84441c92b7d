#include "plugin/ledger/history.hpp"

namespace allot::plugin {

void History::add(Entry entry) {
    if (entry.number == 0 && entry.name.empty())
        return;
    const Serial serial = first_ + entries_.size();
    if (entry.number != 0)
        by_number_[entry.number] = serial;
    if (!entry.name.empty())
        by_name_.emplace(entry.name, serial);
    entries_.push_back(std::move(entry));
    if (entries_.size() <= limit_)
        return;

    const Entry& oldest = entries_.front();
    if (find(oldest.number) == &oldest)
        by_number_.erase(oldest.number);
    by_name_.erase({oldest.name, first_});
    entries_.pop_front();
    ++first_;
}

const History::Entry* History::find(Number number) const {
    const auto found = by_number_.find(number);
    return found == by_number_.end() ? nullptr : &entries_[found->second - first_];
}

const History::Entry* History::find(const std::string& name, const std::string& nspace) const {
    auto found = std::make_reverse_iterator(by_name_.lower_bound({name, first_ + entries_.size()}));
    for (; found != by_name_.rend() && found->first == name; ++found)
        if (const Entry& entry = entries_[found->second - first_];
            nspace.empty() || entry.nspace == nspace)
            return &entry;
    return nullptr;
}

} // namespace allot::plugin
