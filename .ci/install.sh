# Sourced by the scripts that set up what they need.

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "Install these first: $*" >&2
        return 1
    fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "$@"
}
