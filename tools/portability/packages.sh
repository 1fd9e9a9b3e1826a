#!/bin/sh
# Unpack Debian's Mesa, its drm-shim libraries and SPIRV-Cross, with all that they need, into the folder given.
# apt works on lists of its own there, so this needs no root and changes nothing in the system.
set -eu

folder=$1
suite=trixie
packages="mesa-vulkan-drivers/$suite-backports mesa-drm-shim/$suite-backports libvulkan1 spirv-cross"
[ "$(cat "$folder/unpacked" 2>/dev/null)" != "$packages" ] || exit 0

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
mirror=${DEBIAN_MIRROR:-}
if [ -z "$mirror" ] && command -v apt-get >/dev/null; then
    # shellcheck disable=SC2016  # The field is apt's to expand.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' || true)
fi
if [ -z "$mirror" ] || [ ! -f $keyring ]; then
    echo "This needs apt and Debian's keys. Outside Debian, install debian-archive-keyring and set DEBIAN_MIRROR." >&2
    exit 1
fi

echo "Unpacking into $folder: $packages"
state=$folder/apt
rm -rf "$state" "$folder/root" "$folder/unpacked"
mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/empty" "$folder/root"
: >"$state/status"
printf "deb [signed-by=$keyring] $mirror %s main\n" $suite $suite-backports >"$state/sources.list"
private_apt() {
    apt-get -qq -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/empty" \
        -o Acquire::Languages=none -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" "$@"
}
private_apt update --error-on=any
# shellcheck disable=SC2086  # One word for each package.
private_apt install --download-only --no-install-recommends -t $suite-backports $packages
for package in "$state"/archives/*.deb; do
    dpkg-deb -x "$package" "$folder/root"
done
rm -rf "$state"
echo "$packages" >"$folder/unpacked"
