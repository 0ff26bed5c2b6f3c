# shellcheck shell=bash
# Containers with no daemon and no registry. Needs root, buildah and mmdebstrap.
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker

buildah() { command buildah --root "$work/containers" --runroot "$work/containers-run" --storage-driver vfs "$@"; }

# Makes the image `milserve-base`, which stands in for debian:12-slim.
make_base_image() {
  buildah inspect --type image milserve-base &>/dev/null && return
  local container
  container=$(buildah from scratch)
  mmdebstrap --quiet --variant=apt --skip=check/empty \
    --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    bookworm "$(buildah mount "$container")"
  buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  buildah commit --quiet --rm "$container" milserve-base
}

# Makes the image `milserve-micromamba` from this machine's micromamba and the authorities that it trusts.
make_micromamba_image() {
  buildah inspect --type image milserve-micromamba &>/dev/null && return
  local container
  container=$(buildah from --pull-never milserve-base)
  buildah copy --quiet "$container" "$(command -v micromamba)" /usr/bin/micromamba
  buildah copy --quiet "$container" /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
  buildah commit --quiet --rm "$container" milserve-micromamba
}
