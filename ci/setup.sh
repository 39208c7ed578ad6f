# shellcheck shell=bash
# What ci/quickstart and ci/test share. Source it from the root of the repository.

build_packages=(
    build-essential ca-certificates cmake ninja-build pkgconf
    clang-22 llvm-22-dev spirv-headers spirv-tools
    libcmocka-dev libdw-dev libjansson-dev liblz4-dev libmpfr-dev libsleef-dev libxxhash-dev
    libze-dev libzstd-dev
)

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
}

fail() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Debian 12 has LLVM 22 in its security suite, which a bare tree does not list.
lacks_security_suite() {
    grep -qx VERSION_CODENAME=bookworm /etc/os-release &&
        [[ -z $(apt-get indextargets 'Codename: bookworm-security') ]]
}

# Mirrors keep that suite beside the main archive.
sources_with_security() {
    cat /etc/apt/sources.list 2>/dev/null || true
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' |
        sed -n '1s|\(.*\)/$|deb \1-security bookworm-security main|p'
}

# Installs build_packages and those given, as root or through sudo.
install_packages() {
    local missing=() as_root=() package
    for package in "${build_packages[@]}" "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian. The build needs what Debian calls: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    step "Installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq) sources
    "${apt[@]}" update || true # one broken source must not stop the others
    if lacks_security_suite; then
        sources=$(mktemp)
        sources_with_security >"$sources"
        apt+=(-o Dir::Etc::SourceList="$sources")
        "${apt[@]}" update || true
    fi
    "${apt[@]}" install --no-install-recommends "${missing[@]}" ||
        fail "could not install: ${missing[*]} (Debian 12 has LLVM 22 in bookworm-security)"
    rm -f "${sources:-}"
}

# configure FOLDER [cmake option...]
configure() {
    local generator=(-G Ninja)
    [[ -f $1/CMakeCache.txt ]] && generator=()
    cmake -S . -B "$1" "${generator[@]}" "${@:2}"
}
