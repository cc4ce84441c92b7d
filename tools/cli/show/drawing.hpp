#pragma once

#include <string>
#include <string_view>

// What the SVG pictures share.

namespace allot::cli {

/// Users' text for an element or an attribute, cut short if it is long.
std::string escaped(std::string_view text);

/// `anchor` is start, middle or end.
std::string svg_text(double x, double y, std::string_view anchor, std::string_view content);

/// For the ticks of an axis: 1, 2 or 5 times a power of ten, and no less than `least`.
double round_step(double least);

} // namespace allot::cli
