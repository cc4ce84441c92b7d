#pragma once

#include "plugin/ledger/snapshot.hpp"

#include <map>
#include <optional>
#include <set>
#include <string>

namespace allot::plugin {

/// Remembers how each allocation, drain, request, block and host's properties were before it first
/// changed. Compared with the present, that gives the rows to write; and if they cannot be written,
/// it is what to go back to.
class Journal {
public:
    /// No value means that there was none.
    struct Originals {
        std::map<Number, std::optional<Allocation>> allocations;
        std::map<std::string, std::optional<std::string>> drains;
        std::map<Number, std::optional<SavedRequest>> requests;
        std::map<std::string, std::optional<BlockDefinition>> blocks;
        PropertyEdits properties;
        bool has_new_number = false;

        bool empty() const {
            return allocations.empty() && drains.empty() && requests.empty() && blocks.empty() &&
                   properties.empty() && !has_new_number;
        }
        /// Where both have an entry, that of `earlier` stays.
        void prepend(Originals earlier);
    };

    /// One that is not `kept` notes nothing.
    explicit Journal(bool kept) : kept_(kept) {}

    // Call these before the change.
    void note(Number number, const Allocation* original);
    void note_drain(const std::string& host, const Drains& drains);
    void note_request(Number number, const SavedRequests& requests);
    void note_block(const std::string& name, const ResourceBlocks& blocks);
    void note_properties(const std::string& host, const PropertyEdits& properties);
    void note_new_number() { unsaved_.has_new_number = kept_; }

    bool has_changes() const { return !unsaved_.empty(); }
    /// What has changed since the last call. Follow it with one of the next three.
    Changes begin_save(const std::map<Number, Allocation>& allocations, const Drains& drains,
                       const SavedRequests& requests, const ResourceBlocks& blocks,
                       const PropertyEdits& properties, Number next_number, ResourceNames& names);
    void confirm_save() { saving_ = {}; }
    /// The changes will be part of the next save.
    void postpone_save();
    /// Forgets all changes that are not saved, later ones too, and returns what they replaced.
    Originals abandon_save();

    /// The cluster is about to change, so the originals must be kept by name. Their holdings are
    /// empty afterwards, and their promises say what they held.
    void name_originals(ResourceNames& names);

private:
    bool kept_;
    Originals unsaved_;
    Originals saving_;
};

} // namespace allot::plugin
