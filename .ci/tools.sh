# What a suite calls to get its tools. Sourced, from the root of the checkout.

# Installs the Debian packages that are missing.
need_debian() {
    local missing=() package sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs Python packages in one environment under target/, and puts it on the PATH.
need_python() {
    [[ -d target/venv ]] || python3 -m venv target/venv
    export PATH="$PWD/target/venv/bin:$PATH"
    pip install --quiet "$@"
}
