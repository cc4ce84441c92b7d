#include "plugin/ledger/receipts.hpp"

namespace allot::plugin {

Receipts::Receipts(const std::vector<Receipt>& saved, bool journaled) : is_journaled_(journaled) {
    for (const Receipt& receipt : saved)
        by_namespace_[receipt.who.nspace][receipt.serial] = receipt;
}

void Receipts::add(Receipt receipt) {
    const std::string nspace = receipt.who.nspace;
    std::map<std::int64_t, Receipt>& own = by_namespace_[nspace];
    if (own.size() == most)
        note_change(nspace, own.extract(own.begin()).key());
    note_change(nspace, receipt.serial);
    Receipt& entry = own[receipt.serial];
    entry = std::move(receipt);
}

void Receipts::remove(const std::string& nspace, std::int64_t serial) {
    if (const auto own = by_namespace_.find(nspace);
        own != by_namespace_.end() && own->second.erase(serial) > 0)
        note_change(nspace, serial);
}

std::vector<Receipt> Receipts::take(const std::string& nspace) {
    std::vector<Receipt> taken;
    if (auto own = by_namespace_.extract(nspace))
        for (auto& [serial, receipt] : own.mapped()) {
            note_change(nspace, serial);
            taken.push_back(std::move(receipt));
        }
    return taken;
}

const Receipt* Receipts::find(const Requester& who, std::int64_t serial) const {
    const auto own = by_namespace_.find(who.nspace);
    if (own == by_namespace_.end())
        return nullptr;
    const auto found = own->second.find(serial);
    return found != own->second.end() && found->second.who.is_same_job(who) ? &found->second
                                                                            : nullptr;
}

void Receipts::note_change(const std::string& nspace, std::int64_t serial) {
    if (is_journaled_)
        changed_.emplace(nspace, serial);
}

void Receipts::begin_save(Changes& changes) {
    saving_.merge(std::exchange(changed_, {}));
    for (const ReceiptKey& key : saving_) {
        std::optional<Receipt>& row = changes.receipts[key];
        if (const auto own = by_namespace_.find(key.first);
            own != by_namespace_.end() && own->second.contains(key.second))
            row = own->second.at(key.second);
    }
}

void Receipts::undo_unsaved() {
    postpone_save();
    for (const auto& [nspace, serial] : changed_)
        if (const auto own = by_namespace_.find(nspace); own != by_namespace_.end())
            own->second.erase(serial);
}

} // namespace allot::plugin
