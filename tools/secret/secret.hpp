#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

// The secret that a server shares with its peers on other hosts. A peer proves that it has the
// secret by adding this text to its PMIx greeting, so the secret itself never crosses the network:
//
//     allot-proof-1:NONCE:MAC
//
// NONCE is 16 random bytes, and MAC is the HMAC-SHA256 of "SERVER NONCE", both in hexadecimal.
// SERVER is the part of the server's URI before the semicolon, which is new at each start.

namespace allot::secret {

inline constexpr const char* secret_variable = "ALLOT_SECRET";
/// The attribute of PMIx_tool_init that carries the proof.
inline constexpr const char* proof_key = "allot.proof";

std::string make_secret();

/// $ALLOT_SECRET or, if that is an absolute path, the text of the file. Empty if it is not set.
/// Throws InputError if the secret is short, or if others can read its file.
std::string secret_from_environment();

std::string make_proof(std::string_view secret, std::string_view server);

/// Accepts each valid proof once, so that one that was overheard is of no use.
class ProofChecker {
public:
    ProofChecker(std::string secret, std::string server);

    /// Whether a new and valid proof lies anywhere in these bytes.
    bool accepts(std::string_view greeting);

private:
    std::string secret_;
    std::string server_;
    std::unordered_set<std::string> used_nonces_;
};

} // namespace allot::secret
