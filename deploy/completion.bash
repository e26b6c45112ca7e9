# Bash completion for slipcast, slipcast-sender and slipcast-receiver. It asks the program for its options.

_slipcast() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local command=("${COMP_WORDS[0]}") words='' name value
    COMPREPLY=()

    if [[ ${command[0]##*/} == slipcast ]] && ((COMP_CWORD > 1)); then
        command+=("${COMP_WORDS[1]}")
    elif [[ ${command[0]##*/} == slipcast ]]; then
        words=$("${command[@]}" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    fi

    while read -r name value; do
        if [[ $name == "$previous" && -n $value ]]; then
            # A choice is written as word|word. Any other value falls back on file names.
            [[ $value =~ ^[a-z-]+(\|[a-z-]+)+$ ]] || return 0
            words=${value//|/ }
            break
        fi
        [[ $current != -* ]] || words+=" $name"
    done < <("${command[@]}" --help=words 2>/dev/null)

    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _slipcast slipcast slipcast-sender slipcast-receiver
