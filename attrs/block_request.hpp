#pragma once

#include "attrs/array_reader.hpp"

namespace allot::attrs {

/// Gives the request the nodes or slots that its resource block stands for. They are labelled with
/// the block's name, by which a release finds them. Throws InputError or Refusal.
void expand_block(Attributes& attributes, Directive directive, const RequestContext& context);

} // namespace allot::attrs
