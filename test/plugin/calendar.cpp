// The calendar's answers, against a plain count of what is booked on each core, second by second.

#include "plugin/calendar/first_fit.hpp"
#include "plugin/config/configuration.hpp"
#include "test/support/suite.hpp"

#include <random>

namespace allot::plugin {
namespace {

constexpr int hosts = 6;
constexpr int last_second = 60;

struct Entry {
    Booking booking;
    LocationId host = 0;
    bool is_memory = false; ///< a third of the host's, or else its first core
};

class Model {
public:
    explicit Model(unsigned seed)
        : random_(seed), cluster_(parse_configuration("{version: 1, nodes: {hosts: 'n[1-6]', "
                                                      "cores: 1, memory: 3 GiB}}",
                                                      "cluster.yaml")
                                      .cluster),
          calendar_(cluster_) {}

    void change() {
        if (below(3) == 0 && !entries_.empty()) {
            const auto entry = std::next(entries_.begin(), below(entries_.size()));
            calendar_.cancel(entry->first);
            entries_.erase(entry);
            return;
        }
        const Time from = below(3) == 0 ? 0 : below(last_second / 2);
        const Entry entry{{from == 0 ? BookingKind::allocation : BookingKind::reservation, ++whose_,
                           from, from + 1 + below(last_second / 2)},
                          cluster_->hosts()[below(hosts)],
                          below(2) == 0};
        if (free_on(entry.host, entry.is_memory, from, entry.booking.until) > 0)
            entries_[calendar_.book(entry.booking, {hold_of(entry)})] = entry;
    }

    void check_a_window() {
        const Time from = below(last_second);
        const Time until = from + 1 + below(20);
        const Occupancy& occupancy = calendar_.during({Moment::after(from), until}, {}, below(2));
        for (const LocationId host : cluster_->hosts()) {
            ck_assert_int_eq(occupancy.free_in(host, cluster_->known().core),
                             free_on(host, false, from, until));
            ck_assert_int_eq(occupancy.free_in(host, cluster_->known().memory) / gibibyte,
                             free_on(host, true, from, until));
        }
    }

    void check_a_first_fit() {
        const Amount cores = 1 + below(hosts);
        const double length = 1 + below(20);
        const auto place = [&](const Occupancy& occupancy) {
            return free_totals(occupancy).cores >= cores ? std::optional(Placement{})
                                                         : std::nullopt;
        };
        Time start = below(2) == 0 ? 0 : below(last_second / 2);
        const std::optional<Fit> fit = first_fit(calendar_, {.not_before = start,
                                                             .length = length,
                                                             .need = {.cores = cores},
                                                             .is_late = below(2) == 0,
                                                             .kind = "cores",
                                                             .count = cores,
                                                             .place = place});
        while (std::ranges::count_if(cluster_->hosts(), [&](LocationId host) {
                   return free_on(host, false, start, start + length) > 0;
               }) < cores)
            ++start;
        ck_assert(fit.has_value());
        ck_assert_int_eq(fit->window.from.time, start);
    }

private:
    int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

    Hold hold_of(const Entry& entry) const {
        const std::vector<Part>& parts = cluster_->layout_of(entry.host).parts;
        const KnownTypes& known = cluster_->known();
        const auto part =
            std::ranges::find(parts, entry.is_memory ? known.memory : known.core, &Part::type);
        return {entry.host, PartId(part - parts.begin()), part->end,
                entry.is_memory ? Use::drawn : Use::whole, entry.is_memory ? gibibyte : 0};
    }

    int free_on(LocationId host, bool is_memory, Time from, Time until) const {
        int least = is_memory ? 3 : 1;
        for (int second = static_cast<int>(from); second < until; ++second) {
            int left = is_memory ? 3 : 1;
            for (const auto& [id, entry] : entries_)
                left -= entry.host == host && entry.is_memory == is_memory &&
                        entry.booking.from <= second && second < entry.booking.until;
            least = std::min(least, left);
        }
        return least;
    }

    std::mt19937 random_;
    std::shared_ptr<const Cluster> cluster_;
    Calendar calendar_;
    std::map<BookingId, Entry> entries_;
    Number whose_ = 0;
};

TEST_ROWS(windows_and_first_fits_agree_with_a_plain_count, 10) {
    Model model(row);
    for (int step = 0; step < 200; ++step) {
        model.change();
        model.check_a_window();
        for (int search = 0; search < 4; ++search)
            model.check_a_first_fit();
    }
}

} // namespace
} // namespace allot::plugin
