#include "plugin/calendar/misses.hpp"

#include <functional>

namespace allot::plugin {
namespace {

// Each release looks at all that are kept.
constexpr std::size_t most_kinds = 32;
constexpr std::size_t most_spans = 512;

} // namespace

void Misses::add(const std::string& kind, const Span& span) {
    if (by_kind_.size() == most_kinds && !by_kind_.contains(kind))
        clear();
    std::vector<Span>& spans = by_kind_[kind];
    const auto implies = [](const Span& wide, const Span& narrow) {
        return wide.from <= narrow.from && narrow.to <= wide.to && wide.length <= narrow.length &&
               wide.count <= narrow.count;
    };
    std::erase_if(spans, [&](const Span& old) { return implies(span, old); });
    spans.push_back(span);
    const auto extent = [](const Span& one) { return one.to.time - one.from.time; };
    if (spans.size() > most_spans)
        spans.erase(std::ranges::min_element(spans, {}, extent));
}

std::vector<Misses::Span> Misses::of(const std::string& kind, double length, Amount count) const {
    const auto found = by_kind_.find(kind);
    std::vector<Span> spans = found == by_kind_.end() ? std::vector<Span>{} : found->second;
    std::erase_if(spans,
                  [&](const Span& span) { return span.length > length || span.count > count; });
    std::ranges::sort(spans, std::greater{}, &Span::from);
    return spans;
}

void Misses::forget(const Booking& freed) {
    const Time from = freed.kind == BookingKind::reservation ? freed.from : -never;
    for (auto& [kind, spans] : by_kind_)
        std::erase_if(spans, [&](const Span& span) {
            return span.from.time <= freed.end().time && from <= span.to.time + span.length;
        });
}

} // namespace allot::plugin
