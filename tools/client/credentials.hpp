#pragma once

#include "attrs/info.hpp"

#include <string>

// Every command is a namespace of its own, so a bare number proves nothing to allotd. The whole ids
// that a user was granted are kept in their runtime folder, which spares typing them on a command
// line, where others could read them.

namespace allot::cli {

/// The "17" of "17.3fa9...".
std::string number_of(const std::string& id);

void remember_id(const std::string& id);
void forget_id(const std::string& id);
/// The whole id, if `id` is the bare number of one that is remembered, and otherwise `id`.
std::string recall_id(const std::string& id);

/// Adds the operator's key if the request may need it: for a priority, or for an id that is a bare
/// number. That is the key in `key_file`. With no file it is the one in the user's runtime folder,
/// which goes only to that folder's server, so the connection must be open. Throws InputError.
void add_operator_key(InfoArray& request, const std::string& key_file = "");
/// The same, whatever the request holds.
void act_as_operator(InfoArray& request, const std::string& key_file);

/// Overwrites the secret parts of ids, because every user can read a process's arguments.
void hide_secrets(std::span<char*> arguments);

} // namespace allot::cli
