# shellcheck shell=bash
# Completion for bash, and for zsh after `bashcompinit`. It asks hone, so it never goes out of date.
_hone() {
    local word=${COMP_WORDS[COMP_CWORD]} choices='' i

    for ((i = 1; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] && return
    done
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        choices=$("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$1" help "${COMP_WORDS[1]}" | grep -o -e '--[a-z][a-z-]*' | sort -u)
    fi
    # shellcheck disable=SC2207 # they have no spaces, and zsh has no mapfile
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _hone hone
