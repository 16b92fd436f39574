# Shared by the scripts in this folder. Source it from the repository's root.

# Installs those of the Debian packages that are missing.
install_packages() {
  local missing=() package sudo=()
  for package; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Where toolchains, drivers and Debian trees are kept.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/clscope-ci

# Installs the oldest Rust that the README promises, with the libraries of two more targets, in $oldest.
install_oldest_rust() {
  local version
  version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
  oldest=$cache/rust-$version
  [[ -d $oldest/lib/rustlib/aarch64-unknown-linux-gnu ]] ||
    micromamba create --yes --quiet --prefix "$oldest" --channel conda-forge "rust=$version.0" \
      "rust-std-"{x86_64-pc-windows-msvc,aarch64-unknown-linux-gnu}"=$version.0"
}

# expect PATTERN COMMAND...: the command must succeed, and print something that matches.
expect() {
  local output
  if output=$("${@:2}" 2>&1) && grep -Pzq -- "$1" <<<"$output"; then
    echo "ok  ${*:2}"
  else
    printf '%s\n' "$output" "FAILED: ${*:2}" "expected: $1" >&2
    return 1
  fi
}

# Sets QEMU. Debian 12's own accepts MADV_WIPEONFORK and does not wipe, so this takes Debian 13's.
install_emulator() {
  scripts/debian-tree "$cache/qemu" trixie amd64 --alone qemu-user
  export QEMU=$cache/qemu/usr/bin/qemu-aarch64
}
