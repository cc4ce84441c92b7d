#include "tools/wire/messages.hpp"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>

namespace allot::wire {
namespace {

struct Decoder : cereal::BinaryInputArchive {
    Decoder(std::istream& stream, std::size_t bytes) : BinaryInputArchive(stream), size(bytes) {}

    std::size_t size; ///< of the whole message
};

} // namespace
} // namespace allot::wire

namespace cereal {

/// cereal would allocate whatever length a message claims.
static void serialize(BinaryInputArchive& archive, SizeTag<size_type&>& length) {
    archive(length.size);
    if (length.size > static_cast<allot::wire::Decoder&>(archive).size)
        throw Exception("a message is shorter than it claims to be");
}

/// cereal would copy any byte into it.
static void load(BinaryInputArchive& archive, bool& flag) {
    std::uint8_t byte = 0;
    archive(byte);
    flag = byte != 0;
}

template <class Archive>
void serialize(Archive& archive, allot::process::Exit& exit) {
    archive(exit.code, exit.signal, exit.error, exit.exceeded_memory, exit.use);
}

template <class Archive>
void serialize(Archive& archive, allot::process::ResourceUse& use) {
    archive(use.cpu_seconds, use.peak_memory_kib);
}

template <class Archive>
void serialize(Archive& archive, allot::Reason& reason) {
    archive(reason.parts);
}

template <class Archive>
void serialize(Archive& archive, allot::Reason::Part& part) {
    archive(part.text, part.key);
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
    const std::size_t size = bytes.size();
    std::istringstream stream{std::move(bytes)};
    Message message;
    Decoder{stream, size}(message);
    return message;
}

} // namespace allot::wire
