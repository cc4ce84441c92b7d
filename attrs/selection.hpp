#pragma once

#include "attrs/array_reader.hpp"
#include "attrs/request.hpp"

namespace allot::attrs {

/// Fills in `request.part`, the part of an allocation that the attributes name. Throws InputError.
void read_part(AllocRequest& request, const Attributes& attributes, Budget& budget);

} // namespace allot::attrs
