#pragma once

#include "tools/cli/tasks/channel.hpp"
#include "tools/journal/journal.hpp"

namespace allot::cli {

/// An executor's journal. With each success it stores what the driver got, as the member "result":
/// a list of [rank, stream, base64].
class StoredResults {
public:
    explicit StoredResults(const std::string& path) : journal_(path, false) {}

    journal::TaskJournal& journal() { return journal_; }
    journal::TaskKey next_key(const std::string& identity);
    void add(const journal::TaskKey& key, const wire::TaskRecord& record, std::string output_file,
             const std::vector<wire::Output>& outputs);
    /// If the task has succeeded before, tells the driver all that it was told then.
    bool replay(const journal::TaskKey& key, wire::TaskId task, TaskChannel& driver) const;

private:
    journal::TaskJournal journal_;
    std::map<journal::TaskKey, std::uint32_t> seen_;
};

} // namespace allot::cli
