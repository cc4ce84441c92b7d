#include "tools/wire/contact.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::wire {

std::string Contact::text() const {
    return fmt::format("{} {} {} {}", PACKAGE_VERSION, server, key, joined(addresses, " "));
}

Contact Contact::parse(std::string_view text) {
    constexpr std::size_t key_length = 40;
    const std::string_view version = take_word(text);
    Contact contact{std::string{take_word(text)}, std::string{take_word(text)}};
    while (!text.empty())
        contact.addresses.emplace_back(take_word(text));
    if (contact.key.size() != key_length || contact.addresses.empty())
        throw InputError("the dispatcher's key and address are missing or damaged");
    if (version != PACKAGE_VERSION)
        throw InputError(fmt::format("this is allot {}, and the dispatcher is of {}",
                                     PACKAGE_VERSION, printable(version)));
    return contact;
}

Patience Patience::from_environment() {
    const char* text = std::getenv(timeout_variable);
    if (text == nullptr)
        return {};
    try {
        const double seconds = parse_duration(text);
        if (seconds < 1 || seconds > 86400)
            throw InputError("it must be from one second to one day");
        return {events::Seconds{seconds}};
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", timeout_variable, error.what()));
    }
}

} // namespace allot::wire
