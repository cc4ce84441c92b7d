#include "plugin/ledger/history.hpp"

namespace allot::plugin {

History::History(std::size_t limit, const Entries& saved)
    : limit_(limit), first_(saved.empty() ? 0 : saved.rbegin()->first + 1 - saved.size()) {
    for (const auto& [serial, entry] : saved)
        add(entry);
}

History::Entries History::from(Serial serial) const {
    Entries found;
    for (serial = std::max(serial, first_); serial < next(); ++serial)
        found.emplace_hint(found.end(), serial, entries_[serial - first_]);
    return found;
}

void History::add(Entry entry) {
    if (entry.number == 0 && entry.name.empty())
        return;
    const Serial serial = next();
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
    auto found = std::make_reverse_iterator(by_name_.lower_bound({name, next()}));
    for (; found != by_name_.rend() && found->first == name; ++found)
        if (const Entry& entry = entries_[found->second - first_];
            nspace.empty() || entry.nspace == nspace)
            return &entry;
    return nullptr;
}

} // namespace allot::plugin
