# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the checkout, and installs what is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Prints the names in the given lists, without their comments.
listed_in() {
    sed 's/#.*//' "$@" | xargs -n 1 | sort -u
}

# Installs the Debian packages of the given lists that are not installed yet.
install_packages() {
    local package missing=() as_root=()
    for package in $(listed_in "$@"); do
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing with apt-get: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the PyPI packages of scripts/packages/*.pip in a virtual environment of their own, and
# names it in PYTHON_TOOLS.
install_python_tools() {
    local wanted
    wanted=$(listed_in scripts/packages/*.pip)
    export PYTHON_TOOLS=${XDG_CACHE_HOME:-$HOME/.cache}/perfshim/python-tools
    [[ $(cat "$PYTHON_TOOLS/installed" 2>/dev/null) != "$wanted" ]] || return 0
    echo "Installing with pip, in $PYTHON_TOOLS: ${wanted//$'\n'/ }"
    /usr/bin/python3 -m venv "$PYTHON_TOOLS"
    "$PYTHON_TOOLS/bin/pip" install -q -r <(echo "$wanted")
    echo "$wanted" >"$PYTHON_TOOLS/installed"
}
