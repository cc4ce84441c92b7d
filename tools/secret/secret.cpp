#include "tools/secret/secret.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/process/descriptor.hpp"
#include "tools/process/environment.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace allot::secret {
namespace {

constexpr std::string_view proof_prefix = "allot-proof-1:";
constexpr std::size_t secret_bytes = 32;
constexpr std::size_t nonce_bytes = 16;
constexpr std::size_t shortest_secret = 16;

std::string random_hex(std::size_t size) {
    std::vector<std::uint8_t> bytes(size);
    process::checked(getentropy(bytes.data(), bytes.size()), "cannot get random bytes");
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

const std::uint8_t* bytes_of(std::string_view text) {
    return reinterpret_cast<const std::uint8_t*>(text.data());
}

std::string proof_with(std::string_view nonce, std::string_view secret, std::string_view server) {
    const std::string message = fmt::format("{} {}", server, nonce);
    std::array<std::uint8_t, SHA256_DIGEST_SIZE> mac{};
    hmac_sha256_ctx hmac{};
    hmac_sha256_set_key(&hmac, secret.size(), bytes_of(secret));
    hmac_sha256_update(&hmac, message.size(), bytes_of(message));
    hmac_sha256_digest(&hmac, mac.size(), mac.data());
    return fmt::format("{}{}:{:02x}", proof_prefix, nonce, fmt::join(mac, ""));
}

std::string secret_in_file(const std::string& path) {
    using std::filesystem::perms;
    const std::string text = read_file(path);
    if ((std::filesystem::status(path).permissions() & (perms::group_all | perms::others_all)) !=
        perms::none)
        throw InputError(fmt::format("{} holds a secret, so its mode must be 0600", path));
    return std::string(trim(text));
}

} // namespace

std::string make_secret() {
    return random_hex(secret_bytes);
}

std::string secret_from_environment() {
    const std::string value = process::variable(secret_variable);
    std::string secret = value.starts_with('/') ? secret_in_file(value) : value;
    if (!value.empty() && secret.size() < shortest_secret)
        throw InputError(fmt::format("the secret in {} must have at least {} characters",
                                     secret_variable, shortest_secret));
    return secret;
}

std::string make_proof(std::string_view secret, std::string_view server) {
    return proof_with(random_hex(nonce_bytes), secret, server);
}

ProofChecker::ProofChecker(std::string secret, std::string server)
    : secret_(std::move(secret)), server_(std::move(server)) {}

bool ProofChecker::accepts(std::string_view greeting) {
    const std::size_t start = greeting.find(proof_prefix);
    if (start == std::string_view::npos)
        return false;
    const std::string_view offered = greeting.substr(start);
    const std::string_view nonce = offered.substr(proof_prefix.size(), 2 * nonce_bytes);
    const std::string expected = proof_with(nonce, secret_, server_);
    return offered.size() >= expected.size() &&
           memeql_sec(offered.data(), expected.data(), expected.size()) != 0 &&
           used_nonces_.emplace(nonce).second;
}

} // namespace allot::secret
