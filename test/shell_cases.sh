# shellcheck shell=bash
# For tests in bash: define functions named test_*, then call run_cases. Each case runs in an empty
# folder of its own and ends at its first failing command. CASES selects some by name.

# expect STATUS COMMAND...: keeps the command's output in the files `out` and `err`.
expect() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    [[ $status == "$1" ]] && return
    echo "exit status $status instead of $1 from: ${*:2}"
    return 1
}

# has FILE TEXT, lacks FILE TEXT
has() {
    grep -qF -- "$2" "$1" && return
    echo "$1 lacks: $2"
    return 1
}

lacks() {
    ! grep -F -- "$2" "$1"
}

# is FILE TEXT
is() {
    diff <(printf '%s\n' "$2") "$1"
}

run_cases() {
    local failed=0 folder name
    for name in ${CASES:-$(compgen -A function test_)}; do
        folder=$(mktemp -d)
        (
            set -eE -o pipefail
            trap 'echo "$name failed at line $LINENO"; tail -n 30 "$folder"/{out,err}' ERR
            cd "$folder"
            "$name"
        )
        # shellcheck disable=SC2181 # `set -e` has no effect inside a condition
        if (($? == 0)); then echo "passed $name"; else failed=1; fi
        rm -rf "$folder"
    done
    return "$failed"
}
