#pragma once

#include "tools/wire/messages.hpp"

namespace allot::cli {

/// Sums tasks up: how they ended, what they held and used, and which asked for far too much.
class HistorySums {
public:
    void add(const wire::TaskRecord& task);
    /// Lines for people. `available` is the core-seconds that there were.
    std::string text(double available) const;
    /// Members of a JSON object.
    std::string json(double available) const;

private:
    /// The worst of one kind of waste.
    struct Waste {
        std::int64_t count = 0;
        std::multimap<double, std::string, std::greater<>> worst;

        void add(double amount, std::string line);
        std::string text(std::string_view what) const;
    };

    std::map<wire::TaskState, std::int64_t> by_state_;
    double held_ = 0; ///< CPUs times seconds
    double cpu_seconds_ = 0;
    Waste cpus_;
    Waste memory_;
};

} // namespace allot::cli
