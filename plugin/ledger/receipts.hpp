#pragma once

#include "plugin/ledger/snapshot.hpp"

#include <set>
#include <utility>

namespace allot::plugin {

/// The answers that their callers may not have received. With these, a request that is sent again
/// after a restart is not carried out twice.
class Receipts {
public:
    /// Of one namespace. Beyond that, the oldest are dropped.
    static constexpr std::size_t most = 100'000;

    /// With `journaled` it notes what changes, so that it can be saved.
    Receipts(const std::vector<Receipt>& saved, bool journaled);

    void add(Receipt receipt);
    void remove(const std::string& nspace, std::int64_t serial);
    /// Removes all of a namespace's.
    std::vector<Receipt> take(const std::string& nspace);
    const Receipt* find(const Requester& who, std::int64_t serial) const;

    bool has_changes() const { return !changed_.empty(); }
    void begin_save(Changes& changes);
    void confirm_save() { saving_.clear(); }
    void postpone_save() { changed_.merge(std::exchange(saving_, {})); }
    /// Removes those that have not been saved. Their callers have been refused.
    void undo_unsaved();

private:
    void note_change(const std::string& nspace, std::int64_t serial);

    bool is_journaled_;
    std::map<std::string, std::map<std::int64_t, Receipt>> by_namespace_;
    std::set<ReceiptKey> changed_;
    std::set<ReceiptKey> saving_;
};

} // namespace allot::plugin
