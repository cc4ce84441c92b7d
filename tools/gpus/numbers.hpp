#pragma once

#include "tools/gpus/environment.hpp"

#include <filesystem>

namespace allot::gpus {

/// Replaces NVIDIA's UUIDs by the numbers that CUDA gives those cards in this process, since some
/// programs can read only numbers. The UUIDs stay wherever the driver's files, under `root`, leave
/// any doubt.
Environment with_numbers(Environment environment, const std::filesystem::path& root = "/");

} // namespace allot::gpus
