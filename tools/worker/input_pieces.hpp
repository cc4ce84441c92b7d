#pragma once

#include "tools/events/loop.hpp"
#include "tools/wire/messages.hpp"

#include <unordered_map>

namespace allot::worker {

using RankKey = std::pair<wire::TaskId, wire::RankNumber>;

/// Feeds the ranks whose input comes in pieces. A piece that many share is asked for once, and kept
/// in a temporary file, whose pages the kernel can take back, unlike this process's own.
class InputPieces {
public:
    struct Callbacks {
        std::function<void(const wire::InputWanted&)> ask;
        std::function<void(const wire::Input&)> give;
    };

    InputPieces(events::Loop& loop, Callbacks callbacks);

    /// Does nothing for a rank with no pieces.
    void begin(RankKey rank, const std::vector<wire::InputPiece>& pieces, bool is_new_process);
    void end(RankKey rank);

    // These return false if the rank has no pieces.

    /// The rank has read all so far.
    bool want(RankKey rank);
    bool take(const wire::Input& input);

private:
    struct Feed {
        std::vector<wire::InputPiece> pieces;
        bool is_new_process = false;
        std::size_t next = 0;
    };
    struct Extent {
        off_t offset = 0;
        std::size_t size = 0;
    };

    void advance(RankKey rank);
    std::optional<std::string> recall(const std::string& digest) const;
    void keep(const std::string& digest, const std::string& data);
    void forget_all();

    events::Loop& loop_;
    const Callbacks callbacks_;
    std::map<RankKey, Feed> feeds_;
    /// By digest. The first of the ranks has asked for it.
    std::unordered_map<std::string, std::vector<RankKey>> awaited_;
    process::Descriptor file_;
    std::unordered_map<std::string, Extent> kept_;
    off_t size_ = 0;
    events::Alarm idle_;
};

} // namespace allot::worker
