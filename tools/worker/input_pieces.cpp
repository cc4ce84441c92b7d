#include "tools/worker/input_pieces.hpp"

#include "tools/process/temporary_file.hpp"

namespace allot::worker {
namespace {

constexpr std::chrono::minutes longest_unused{1};
constexpr off_t most_kept = off_t{8} << 30;

} // namespace

InputPieces::InputPieces(events::Loop& loop, Callbacks callbacks)
    : loop_(loop), callbacks_(std::move(callbacks)), idle_(loop, [this] { forget_all(); }) {}

void InputPieces::begin(RankKey rank, const std::vector<wire::InputPiece>& pieces,
                        bool is_new_process) {
    if (pieces.empty())
        return;
    feeds_[rank] = {pieces, is_new_process};
    idle_.cancel();
}

void InputPieces::end(RankKey rank) {
    const auto ended = feeds_.extract(rank);
    if (!ended)
        return;
    if (feeds_.empty())
        idle_.set(longest_unused);
    // No answer will come to this rank, so another must ask.
    const Feed& feed = ended.mapped();
    const auto awaited = feed.next < feed.pieces.size()
                             ? awaited_.find(feed.pieces[feed.next].digest)
                             : awaited_.end();
    if (awaited != awaited_.end() && awaited->second.front() == rank)
        for (const auto others = awaited_.extract(awaited); const RankKey& other : others.mapped())
            want(other);
}

bool InputPieces::want(RankKey rank) {
    if (!feeds_.contains(rank))
        return false;
    loop_.post([this, rank] { advance(rank); }); // or each piece would deepen the stack
    return true;
}

void InputPieces::advance(RankKey rank) {
    const auto found = feeds_.find(rank);
    if (found == feeds_.end())
        return;
    auto& [pieces, is_new_process, next] = found->second;
    while (next < pieces.size() && pieces[next].is_for_new_process && !is_new_process)
        ++next;
    if (next == pieces.size())
        return callbacks_.give({rank.first, rank.second});
    wire::InputPiece& piece = pieces[next];
    if (auto data = piece.digest.empty() ? std::move(piece.data) : recall(piece.digest)) {
        ++next;
        return callbacks_.give({rank.first, rank.second, std::move(*data)});
    }
    std::vector<RankKey>& waiting = awaited_[piece.digest];
    waiting.push_back(rank);
    if (waiting.size() == 1)
        callbacks_.ask({rank.first, rank.second, next});
}

bool InputPieces::take(const wire::Input& input) {
    const auto asker = feeds_.find({input.task, input.rank});
    if (asker == feeds_.end())
        return false;
    const std::string digest = asker->second.pieces.at(asker->second.next).digest;
    if (input.is_shared)
        keep(digest, input.data);
    for (const auto waiting = awaited_.extract(digest); const RankKey& rank : waiting.mapped())
        if (const auto feed = feeds_.find(rank); feed != feeds_.end()) {
            ++feed->second.next;
            callbacks_.give({rank.first, rank.second, input.data});
        }
    return true;
}

std::optional<std::string> InputPieces::recall(const std::string& digest) const {
    const auto found = kept_.find(digest);
    if (found == kept_.end())
        return std::nullopt;
    std::string data(found->second.size, '\0');
    if (pread(file_.get(), data.data(), data.size(), found->second.offset) != std::ssize(data))
        return std::nullopt;
    return data;
}

/// What cannot be kept is asked for again.
void InputPieces::keep(const std::string& digest, const std::string& data) try {
    if (size_ > most_kept)
        forget_all();
    if (!file_.is_open())
        file_ = process::temporary_file();
    if (pwrite(file_.get(), data.data(), data.size(), size_) != std::ssize(data))
        return forget_all();
    kept_[digest] = {size_, data.size()};
    size_ += std::ssize(data);
} catch (const std::system_error&) {
    return;
}

void InputPieces::forget_all() {
    file_ = process::Descriptor{};
    kept_.clear();
    size_ = 0;
}

} // namespace allot::worker
