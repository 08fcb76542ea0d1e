# Sourced by deploy/up and tests/run, with $root set to the checkout. Each step does nothing once it is done.

fail() {
    echo "Error: $*" >&2
    exit 1
}

# Usage: install_package DEBIAN_NAME [HOMEBREW_NAME]
install_package() {
    if command -v apt-get >/dev/null; then
        as_root=""
        if [ "$(id -u)" != 0 ]; then
            command -v sudo >/dev/null || fail "$1 is missing. Run as root: apt-get install $1"
            as_root=sudo
        fi
        echo "Installing $1 with apt." >&2
        # One broken third-party source must not stop the install.
        $as_root apt-get update -qq >&2 || true
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >/dev/null ||
            fail "apt could not install $1. Install it, and run this again."
    elif command -v brew >/dev/null; then
        brew install "${2:-$1}" >&2
    else
        fail "$1 is missing, and there is no apt or Homebrew here. Install it, and run this again."
    fi
}

need_redis() {
    command -v redis-server >/dev/null || command -v valkey-server >/dev/null || install_package redis-server redis
}

find_python() {
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            return
        fi
    done
    fail "Wakeline needs Python 3.11 or later. Install it, or name it in PYTHON."
}

need_venv() {
    venv="$root/.venv"
    # An environment holds absolute paths, so it breaks when the checkout moves or its Python goes.
    if ! "$venv/bin/pip" --version >/dev/null 2>&1; then
        find_python
        "$python" -I -c 'import ensurepip' 2>/dev/null ||
            install_package "$("$python" -I -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
        "$python" -I -m venv --clear "$venv"
    fi
}

# Usage: need_environment [EXTRA]
need_environment() {
    need_venv
    # The stamp records what was installed, so that pip runs again only after the dependencies have changed.
    wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
    stamp="$venv/installed-${1:-base}"
    # An installation for the tests will do too, since it holds all that Wakeline needs.
    if ! cat "$stamp" "$venv/installed-dev" 2>/dev/null | grep -qxF "$wanted"; then
        echo "Installing Wakeline into $venv." >&2
        # With an extra, nothing is compiled ahead: the tests import only a small part of their tools.
        (cd "$root" && "$venv/bin/pip" install --quiet ${1:+--no-compile} --constraint constraints.txt \
            --editable ".${1:+[$1]}") >&2 || fail "pip could not install Wakeline. The cause is above."
        echo "$wanted" >"$stamp"
    fi
}
