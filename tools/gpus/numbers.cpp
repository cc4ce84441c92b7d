#include "tools/gpus/numbers.hpp"

#include "matcher/text/words.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace allot::gpus {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> entries_of(const fs::path& folder) {
    std::error_code absent;
    return {fs::directory_iterator{folder, absent}, fs::directory_iterator{}};
}

std::map<std::string, std::string> fields_in(const fs::path& file) {
    std::map<std::string, std::string> fields;
    std::ifstream lines{file};
    for (std::string line; std::getline(lines, line);) {
        std::string_view value = line;
        const std::string name{take_until(value, ':')};
        fields[name] = trim(value);
    }
    return fields;
}

/// A device cgroup denies the right to read, which `access` asks about without waking the card.
bool may_use(const fs::path& device) {
    return access(device.c_str(), R_OK | W_OK) == 0;
}

/// In the order of the PCI bus, which names their folders. None if any card is divided, since CUDA
/// then counts otherwise.
std::vector<std::string> usable_cards(const fs::path& root) {
    const fs::path driver = root / "proc/driver/nvidia";
    for (const fs::path& card : entries_of(driver / "capabilities"))
        if (card.filename().native().starts_with("gpu") && !entries_of(card / "mig").empty())
            return {};
    std::vector<std::string> uuids;
    for (const fs::path& card : entries_of(driver / "gpus")) {
        auto fields = fields_in(card / "information");
        if (fields["GPU Excluded"] != "Yes" &&
            may_use(root / ("dev/nvidia" + fields["Device Minor"])))
            uuids.push_back(fields["GPU UUID"]);
    }
    return uuids;
}

} // namespace

Environment with_numbers(Environment environment, const fs::path& root) {
    const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
    if (visible == environment.end() || !visible->second.starts_with("GPU-"))
        return environment;
    const std::vector<std::string> cards = usable_cards(root);
    std::vector<std::ptrdiff_t> numbers;
    for (const std::string_view uuid : split(visible->second, ',')) {
        const auto card = std::ranges::find(cards, uuid);
        if (card == cards.end())
            return environment;
        numbers.push_back(card - cards.begin());
    }
    visible->second = joined(numbers, ",");
    return environment;
}

} // namespace allot::gpus
