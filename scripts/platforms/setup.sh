# What the scripts for other platforms share. All that they fetch or build goes into .platforms/.
# shellcheck shell=bash
set -euo pipefail

# conda-forge has this version's standard library for all three targets.
RUST_VERSION=1.94.0

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=${CHATCODEC_PLATFORMS_DIR:-$root/.platforms}
mkdir -p "$work"
cd "$root"
unset PYTHONDONTWRITEBYTECODE VIRTUAL_ENV CHATCODEC_BACKEND
export PIP_DISABLE_PIP_VERSION_CHECK=1

fail() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

step() {
    echo "-- $*, at $SECONDS s"
}

# from_conda_forge NAME ARGUMENTS...: installs packages into $work/NAME, unless they are there.
from_conda_forge() {
    local prefix=$work/$1
    shift
    # The marker comes last, so that an interrupted install starts again.
    [[ $(cat "$prefix/.complete" 2>/dev/null) == "$*" ]] && return
    command -v micromamba >/dev/null || fail "needs micromamba: see https://mamba.readthedocs.io"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
    echo "$*" >"$prefix/.complete"
}

from_debian() {
    command -v apt-get >/dev/null || fail "needs these, or their like: $*"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

use_cross_rust() {
    from_conda_forge rust "rust=$RUST_VERSION" \
        rust-std-{aarch64-unknown-linux-gnu,aarch64-apple-darwin,x86_64-pc-windows-msvc}
    export PATH=$work/rust/bin:$PATH CARGO_TARGET_DIR=$work/target-cross
    export CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0
}

# Optimising is most of a build's time. `tests/packaging` uses the same, and so can share a build.
use_quick_profile() {
    export CARGO_PROFILE_RELEASE_{LTO=off,CODEGEN_UNITS=16,OPT_LEVEL=1}
}
