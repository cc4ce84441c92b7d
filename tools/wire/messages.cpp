#include "tools/wire/messages.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>

namespace cereal {

template <class Archive>
void serialize(Archive& archive, allot::process::Exit& exit) {
    archive(exit.code, exit.signal, exit.error, exit.exceeded_memory, exit.use);
}

template <class Archive>
void serialize(Archive& archive, allot::process::ResourceUse& use) {
    archive(use.cpu_seconds, use.peak_memory_kib);
}

} // namespace cereal

namespace allot::wire {

template <class Archive, class Empty>
requires std::is_empty_v<Empty>
void serialize(Archive& /*archive*/, Empty& /*message*/) {}

std::string encode(const Message& message) {
    std::ostringstream bytes;
    cereal::BinaryOutputArchive{bytes}(message);
    return std::move(bytes).str();
}

Message decode(std::string bytes) {
    std::istringstream stream{std::move(bytes)};
    Message message;
    cereal::BinaryInputArchive{stream}(message);
    return message;
}

} // namespace allot::wire
