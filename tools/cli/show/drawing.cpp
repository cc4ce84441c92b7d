#include "tools/cli/show/drawing.hpp"

#include "tools/cli/show/picture.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include <cmath>

namespace allot::cli {

std::string escaped(std::string_view text) {
    constexpr std::pair<const char*, const char*> entities[] = {
        {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}};
    std::string safe = clipped(text, 200);
    for (const auto& [plain, entity] : entities)
        boost::replace_all(safe, plain, entity);
    return safe;
}

std::string svg_text(double x, double y, std::string_view anchor, std::string_view content) {
    return fmt::format("<text x=\"{:.0f}\" y=\"{:.0f}\" text-anchor=\"{}\">{}</text>\n", x, y,
                       anchor, escaped(content));
}

double round_step(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5})
        if (factor * power >= least)
            return factor * power;
    return 10 * power;
}

} // namespace allot::cli
