#include "plugin/schedule/secrets.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>
#include <unistd.h>

#include <system_error>

namespace allot::plugin {

std::string Secrets::next() {
    if (left_ == 0) {
        if (getentropy(words_.data(), sizeof words_) != 0)
            throw std::system_error(errno, std::generic_category(), "getentropy");
        left_ = words_.size();
    }
    left_ -= 2;
    return fmt::format(FMT_COMPILE("{:016x}{:016x}"), words_[left_], words_[left_ + 1]);
}

bool matches_secret(std::string_view offered, std::string_view secret) {
    if (secret.empty() || offered.size() != secret.size())
        return false;
    volatile int difference = 0;
    for (std::size_t at = 0; at < secret.size(); ++at)
        difference = difference | (offered[at] ^ secret[at]);
    return difference == 0;
}

AllocationId AllocationId::parse(std::string_view text) {
    const std::size_t dot = text.find('.');
    const std::optional<std::int64_t> number = to_integer(text.substr(0, dot));
    if (!number || *number < 1)
        throw Refusal(PMIX_ERR_NOT_FOUND, "no allocation has such an id: ids start with a number");
    AllocationId id{static_cast<Number>(*number)};
    if (dot != std::string_view::npos)
        id.secret = trim(text.substr(dot + 1));
    return id;
}

} // namespace allot::plugin
