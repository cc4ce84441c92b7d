#pragma once

#include "tools/batch/slurm/site.hpp"

namespace allot::batch::slurm {

/// What a further job copies from the first, and what the user has it do otherwise.
class JobTemplate {
public:
    /// `options` are for salloc, one to a word. Throws InputError if one is not.
    JobTemplate(const Commands& slurm, const std::vector<JobRecord>& first, Words options);

    const JobOwner& submitter() const { return submitter_; }
    /// The nodes that the first job or the user keeps off.
    const Nodes& excluded() const { return excluded_; }
    /// The user's --time.
    std::optional<std::int64_t> seconds() const { return seconds_; }
    /// Whether the user has said how much of a node to take.
    bool fixes_size() const;

    /// For salloc or sbatch. `size` and `minutes` yield to the user's options.
    Words options(const Words& size, std::optional<std::int64_t> minutes) const;

private:
    std::optional<std::string> value_of(std::string_view long_form,
                                        std::string_view short_form) const;

    Words users_;
    Words copied_;
    JobOwner submitter_;
    Nodes excluded_;
    std::optional<std::int64_t> seconds_;
};

/// The options that ask for the need on any of `candidates`. Whole nodes are asked for by their
/// CPUs unless `is_exclusive`, since Slurm miscounts a node that is taken out of an exclusive job.
/// Returns nothing if there is no such way.
std::optional<Words> size_options(const ParentNeed& need,
                                  std::span<const NodeRecord* const> candidates, const Site& site,
                                  bool is_exclusive);

} // namespace allot::batch::slurm
