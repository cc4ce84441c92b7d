#!/bin/sh
# usage: whole-help.sh PROGRAM --help
# Prints a program's help and then that of each subcommand, marked up for help2man.
set -eu

# help2man lists an option only if a space follows each comma between its names.
spaced() { sed -E '/^  -/ { :more; s/^(  (-[^ ,]+, )*-[^ ,]+),-/\1, -/; t more; }'; }

help=$("$1" --help)
printf '%s\n' "$help" | sed '1 s/$/./; s/^Usage:.*/&\n/' | spaced
for command in $(printf '%s\n' "$help" | sed -n '/^Subcommands:/,/^$/ s/^  \([a-z]\+\).*/\1/p'); do
    printf '\n*%s %s*\n\n' "${1##*/}" "$command"
    "$1" "$command" --help | sed -E '1 s/$/./; s/^Usage: (.*)/\n\1/; /^  -h,--help/d
        s/^(Positionals|Options|Examples):$//; s/^  (allot|echo) .*/  $&/; s/^  \$  /  $ /' | spaced
done
