# Builds docker/Dockerfile as the image lessor-ci, with no registry. Sourced after tools.sh.

has_image() {
    docker image inspect "$1" &>/dev/null
}

# Stand-ins for the public base images, and one that boots systemd.
need_base_images() {
    has_image lessor-ci-debian && has_image lessor-ci-systemd && has_image lessor-ci-gcc && return
    local root sudo=()
    ((EUID == 0)) || sudo=(sudo)
    need_debian debootstrap
    root=$(mktemp -d)
    chmod 755 "$root"
    import() {
        "${sudo[@]}" tar -C "$root" --exclude ./var/cache/apt --exclude ./var/lib/apt/lists -c . |
            docker import - "$1" >/dev/null
    }
    add() {
        "${sudo[@]}" chroot "$root" apt-get install -qq --no-install-recommends "$@" &>/dev/null
    }
    "${sudo[@]}" debootstrap --variant=minbase bookworm "$root" >/dev/null
    import lessor-ci-debian
    add systemd
    import lessor-ci-systemd
    add gcc libc6-dev
    import lessor-ci-gcc
    "${sudo[@]}" rm -r --one-file-system "$root"
}

# This machine's toolchain and the locked crates, so that the build needs no network.
need_rust_image() {
    local image=$1 context
    has_image "$image" && return
    context=$(mktemp -d)
    cp -r "$(rustc --print sysroot)"/{bin,lib} "$context"
    cargo vendor --locked --quiet "$context/vendor" >/dev/null
    cat >"$context/config.toml" <<<'source = { crates-io.replace-with = "vendor", vendor.directory = "/usr/local/vendor" }'
    docker build --quiet --tag "$image" --file - "$context" >/dev/null <<'DOCKERFILE'
FROM lessor-ci-gcc
COPY . /usr/local
ENV CARGO_HOME=/usr/local CARGO_INCREMENTAL=0
DOCKERFILE
    rm -r "$context"
}

# Unoptimised, which builds far sooner.
need_lessor_image() {
    local rust
    rust=lessor-ci-rust:$(rustc --version | cat - Cargo.lock | sha256sum | head -c 12)
    need_base_images
    need_rust_image "$rust"
    docker build --quiet --network none --file docker/Dockerfile --tag lessor-ci \
        --build-arg BUILD_IMAGE="$rust" --build-arg RUN_IMAGE=lessor-ci-debian \
        --build-arg PROFILE=dev . >/dev/null
}
