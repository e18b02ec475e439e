# Completion for ghcdebug and census.

# Prints the commands, the options of "COMMAND", or the values of "COMMAND OPTION".
_ghcdebug_words() {
    case $1 in
    # The build puts the cases here.
    *) ;;
    esac
}

# _ghcdebug_offer WORD COMPGEN-OPTIONS...
_ghcdebug_offer() {
    mapfile -t COMPREPLY < <(compgen "${@:2}" -- "$1")
    case $2 in
    -f | -d) compopt -o filenames 2>/dev/null ;;
    esac
    return 0
}

# _ghcdebug_value WORD VALUES
_ghcdebug_value() {
    case $2 in
    FILE) _ghcdebug_offer "$1" -f ;;
    FOLDER) _ghcdebug_offer "$1" -d ;;
    PID) _ghcdebug_offer "$1" -W "$(cd /proc && echo [0-9]*)" ;;
    [[:upper:][]*) ;; # Such as TIME or N.
    *) _ghcdebug_offer "$1" -W "$2" ;;
    esac
}

_ghcdebug() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} values
    COMPREPLY=()
    if [[ ${COMP_WORDS[0]##*/} == census ]]; then
        command=census
    elif ((COMP_CWORD == 1)); then
        _ghcdebug_offer "$word" -W "$(_ghcdebug_words commands) --help --version"
        return
    fi

    # Bash makes three words of --option=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $option == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    values=$(_ghcdebug_words "$command $option")

    if [[ $option == -- ]]; then
        _ghcdebug_offer "$word" -c
    elif [[ " ${COMP_WORDS[*]:1:COMP_CWORD-1} " == *" -- "* ]]; then
        _ghcdebug_offer "$word" -f
    elif [[ $values ]]; then
        _ghcdebug_value "$word" "$values"
    elif [[ $word == -* ]]; then
        _ghcdebug_offer "$word" -W "$(_ghcdebug_words "$command")"
    else
        _ghcdebug_offer "$word" -f
    fi
}

complete -F _ghcdebug ghcdebug census
