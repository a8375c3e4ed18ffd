#!/bin/bash
# Installs what the named purposes need and this machine lacks, and says what that is.
# Compilers and libraries come from apt. Kubernetes' programs, Spark and ruff come from conda-forge
# and go under $TOOLS, not into the system.
set -euo pipefail

TOOLS=${TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/spark-gang}
PYTHON=${PYTHON:-/usr/bin/python3}
PATH=$PATH:$TOOLS/bin

say() { echo "setup: $*" >&2; }
die() { say "$@"; exit 1; }

has_program() { command -v "$1"; }
has_file() { [[ -e $1 ]]; }
has_library() { pkg-config --exists "$1"; }
has_header() { echo "#include <$1>" | cc -E -; }
has_module() { "$PYTHON" -c "import $1"; }
has_runtime() { compgen -G "$(clang -print-runtime-dir)/libclang_rt.$1*"; }

wanted=()

# want KIND NAME PACKAGE. Asks for the thing rather than the package, so that a user's own build of
# it, or another package that provides it, is left alone.
want() {
    "has_$1" "$2" >/dev/null 2>&1 || [[ " ${wanted[*]} " == *" $3 "* ]] || wanted+=("$3")
}

apt_as_root() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@")
    if ((EUID == 0)); then "${apt[@]}"; else sudo "${apt[@]}"; fi
}

install_wanted() {
    ((${#wanted[@]})) || return 0
    command -v apt-get >/dev/null || die "no apt here; install your system's equivalents of: ${wanted[*]}"
    ((EUID == 0)) || command -v sudo >/dev/null || die "no sudo here; as root, run: apt-get install ${wanted[*]}"
    say "installing with apt: ${wanted[*]}"
    apt_as_root update || say "apt-get update failed; trying with the package lists there are"
    local log
    log=$(apt_as_root install --yes --no-install-recommends --no-remove "${wanted[@]}" 2>&1) ||
        die "apt-get install failed:"$'\n'"$log"
    wanted=()
}

# One environment per package, so that one which this platform lacks does not cost the others.
conda_create() {
    local prefix=$1 conda
    shift
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
    say "installing from conda-forge into $prefix: $*"
    rm -rf "$prefix"
    mkdir -p "$TOOLS/bin"
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

# missing CAUSE CONSEQUENCE
missing() {
    [[ ${CI:-} != true ]] || die "$1; under CI=true nothing may be skipped"
    say "$1, so $2"
}

no_conda="is not on PATH, and no micromamba, mamba or conda could install it"

# fetch PROGRAM PACKAGE CONSEQUENCE
fetch() {
    ! command -v "$1" >/dev/null || return 0
    local prefix=$TOOLS/${2%%=*}
    if [[ -x $prefix/bin/$1 ]] || { conda_create "$prefix" "$2" && [[ -x $prefix/bin/$1 ]]; }; then
        ln -sf "$prefix/bin/$1" "$TOOLS/bin/$1"
    else
        missing "$1 $no_conda" "$3"
    fi
}

# Older releases have promtool only in the prometheus package, and installing that starts a server.
unpack_promtool() (
    command -v apt-get >/dev/null || return 1
    say "unpacking promtool from apt's package into $TOOLS/bin"
    mkdir -p "$TOOLS/bin" && cd "$(mktemp -d)" || return 1
    trap 'rm -rf "$PWD"' EXIT
    download() { apt-get -qq download promtool || apt-get -qq download prometheus; } 2>/dev/null
    download || { apt_as_root update && download; } || return 1
    dpkg-deb --extract ./*.deb . && install usr/bin/promtool "$TOOLS/bin"
)

want_build() {
    want program cc gcc
    want program make make
    want program pkg-config pkg-config
    want header stdio.h libc6-dev
    want header uthash.h uthash-dev
    want library libmicrohttpd libmicrohttpd-dev
    want library gnutls libgnutls28-dev
    want library openssl libssl-dev
    want library jansson libjansson-dev
    want library libcurl libcurl4-openssl-dev
    want library yaml-0.1 libyaml-dev
}

want_demo() {
    want_build
    want program curl curl
    want module json python3
}

want_image() {
    want_build
    want program buildah buildah
}

want_fuzz() {
    want_build
    want program clang clang
    # Some releases ship the fuzzer's runtime with clang, and have no package of this name.
    install_wanted
    want runtime fuzzer libclang-rt-dev
}

want_test() {
    want_demo
    want_image
    want program git git
    want program openssl openssl
    want library check check
    for module in pytest yaml jsonpatch requests; do
        want module "$module" "python3-$module"
    done
    want module xdist python3-pytest-xdist
    install_wanted

    local skipped="the tests that need an API server will be SKIPPED"
    fetch etcd etcd "$skipped"
    fetch kube-apiserver kubernetes-server=1.34 "$skipped"
    fetch kube-controller-manager kubernetes-server=1.34 "$skipped"
    fetch kubectl kubernetes-client=1.34 "$skipped"
    fetch helm kubernetes-helm "the tests that need the chart will be SKIPPED"
    command -v promtool >/dev/null || unpack_promtool ||
        missing "promtool is not on PATH, and apt could not supply it" "the tests of metrics and alerts will be SKIPPED"
}

want_spark() {
    want program java default-jre-headless
    ! command -v spark-submit >/dev/null || return 0
    if conda_create "$TOOLS/pyspark" pyspark=4.1; then
        # spark-submit finds its jars through the environment's Python, so a link would not do.
        # shellcheck disable=SC2016
        printf '#!/bin/bash\nPATH=%q:$PATH exec spark-submit "$@"\n' "$TOOLS/pyspark/bin" >"$TOOLS/bin/spark-submit"
        chmod +x "$TOOLS/bin/spark-submit"
    else
        missing "spark-submit $no_conda" "the tests with real Spark will be SKIPPED"
    fi
}

want_cluster() {
    want_test
    want_spark
    want program jlink default-jdk-headless
    want program busybox busybox
}

want_node() {
    ((EUID == 0)) || die "making a node takes root; or name a cluster with CONTEXT and REGISTRY"
    want program qemu-system-x86_64 qemu-system-x86
    want program mmdebstrap mmdebstrap
    want file /usr/share/keyrings/debian-archive-keyring.gpg debian-archive-keyring
    want program mke2fs e2fsprogs
    want program ip iproute2
    for program in kubelet kube-proxy kube-scheduler; do
        fetch "$program" kubernetes-server=1.34 "no node can be made"
    done
}

want_lint() {
    want_build
    for program in clang-format clang-tidy shellcheck; do
        want program "$program" "$program"
    done
    fetch helm kubernetes-helm "the chart's lint will fail"
    fetch ruff ruff=0.16 "Python's lint will fail"
}

for purpose in "${@:-}"; do
    declare -F "want_$purpose" >/dev/null || die "usage: $0 build|demo|test|fuzz|spark|lint|image|cluster|node..."
    "want_$purpose"
done
install_wanted
