#!/bin/bash
# usage: test/packaging/debian.sh WORK-FOLDER [STAGE...]
#
# Tries the Debian packages as a new user would. It needs root, debootstrap, a Debian mirror
# ($DEBIAN_MIRROR) and the packages that debian/control names. The stages, by default all three:
#
#   build      builds the packages from the tarball of `make dist`, of the commit that is checked out
#   install    installs them in WORK-FOLDER/root, a fresh Debian 12, with Open MPI and a compiler
#   run        runs test/packaging/job.sh there, as an ordinary user, in a network namespace
#
# DEB_BUILD_OPTIONS='noopt nocheck' makes the build quick.
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
work=$(realpath -m "${1:?usage: $0 WORK-FOLDER [STAGE...]}")
root=$work/root
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

stage_build() (
    rm -rf "$work/packages"
    mkdir -p "$work/packages/checkout"
    cd "$work/packages"
    git -C "$source_dir" archive HEAD | tar -x -C checkout
    (cd checkout && autoreconf --install && ./configure --quiet && make -s dist)
    tar -xf checkout/allot-*.tar.gz
    cd allot-*/
    dpkg-buildpackage --build=binary --no-sign
)

# The mounts end with the command.
in_root() {
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount sh -ec 'for folder in dev proc sys; do mount --rbind "/$folder" "$0/$folder"; done
        exec chroot "$0" "$@"' "$root" env -i PATH="$PATH" DEBIAN_FRONTEND=noninteractive "$@"
}

stage_install() {
    rm -rf --one-file-system "$root"
    debootstrap --variant=minbase bookworm "$root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}"
    local package packages=()
    for package in "$work"/packages/{allot,allot-dev,python3-allot}_*.deb; do
        cp "$package" "$root/tmp"
        packages+=("/tmp/${package##*/}")
    done
    # First alone, so that nothing else brings what they forgot to depend on.
    in_root apt-get install -y -qq --no-install-recommends "${packages[@]}"
    in_root sh -ec 'allot run -- allot alloc -n 1; allotd --version; python3 -c "import allot"'
    in_root apt-get install -y -qq --no-install-recommends \
        gcc libc6-dev pkgconf libopenmpi-dev openmpi-bin iproute2
    in_root useradd --create-home user
}

stage_run() {
    install -m 755 "$source_dir/test/packaging/job.sh" "$root/tmp/job.sh"
    # Open MPI does not connect a spawned job through loopback, so there is a link to nowhere.
    in_root unshare --net sh -ec 'ip link set lo up; ip link add eth0 type veth peer name other
        ip address add 10.77.0.1/24 dev eth0; ip link set eth0 up; ip link set other up
        runuser --login user --command /tmp/job.sh'
}

shift
(($# > 0)) || set -- build install run
for stage; do
    "stage_$stage"
done
