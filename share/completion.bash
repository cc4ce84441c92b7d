# Bash completion for allot and allotd. Commands, options and choices are read from --help.

_allot() {
    local cur prev words cword
    _init_completion || return
    local command=("$1") at help
    for ((at = 1; at < cword; at++)); do
        if [[ ${words[at]} == -- ]]; then
            _command_offset $((at + 1))
            return
        fi
    done
    [[ $1 == *allotd || $cword == 1 ]] || command+=("${words[1]}")
    help=$("${command[@]}" --help 2>/dev/null)

    local offers=
    if [[ $prev == -* && $help =~ [\ ,]"$prev"(,[-a-z]+)?\ [A-Z]*:\{([^}]*)\} ]]; then
        offers=${BASH_REMATCH[2]//,/ }
    elif [[ $cur == -* ]]; then
        offers=$(grep -oE '^  -[^ ]+' <<<"$help" | grep -oE -- '--[-a-z]+')
    else
        offers=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z]\+\).*/\1/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$cur")
} && complete -o default -F _allot allot allotd
