# shellcheck shell=bash
# Bash completion for perfshim. The words come from its --help, so they follow the installed version.

_perfshim_words() {
    local command=${COMP_WORDS[1]} current=$2 previous=$3
    if ((COMP_CWORD == 1)); then
        "$1" --help | sed -n 's/^  \([a-z][a-z-]*\)  .*/\1/p'
        echo --help --version
    elif [[ $previous == -- ]]; then
        compgen -c -- "$current"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        return
    elif [[ $previous == -f || $previous == --format ]]; then
        "$1" "$command" --help | sed -n 's/.*--format [A-Z]* *//p' | sed 's/,\| or / /g'
    elif [[ $previous == --stacks ]]; then
        "$1" "$command" --help | sed -n '/--stacks/,/--measure/p' | grep -o '[a-z_]*_stacks\|regions'
    elif [[ $command == run && ($previous == -c || $previous == --counters) ]]; then
        echo all help time +time -time cpu waits heap
    elif [[ $command == run && $previous == --functions ]]; then
        echo @mpi @blas @io none
    elif [[ $current == -* ]]; then
        "$1" "$command" --help | sed -n 's/^ *\(-., \)\?\(--[a-z-]*\).*/\2/p'
    fi
}

_perfshim() {
    mapfile -t COMPREPLY < <(compgen -W "$(_perfshim_words "$@" 2>/dev/null)" -- "$2")
}

complete -o default -F _perfshim perfshim
