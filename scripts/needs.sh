# shellcheck shell=bash
# Shared by the scripts: installs missing tools. If that needs root, it prints what to install.

fail() {
  echo "error: $*" >&2
  exit 1
}

install_packages() {
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo --non-interactive)
  if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
    fail "please install, then run this again (Debian's names): $*"
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need COMMAND [PACKAGE...]
need() {
  command -v "$1" >/dev/null || install_packages "${@:$(($# > 1 ? 2 : 1))}"
}

need_rust() {
  local wasm=wasm32-unknown-unknown toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/infi-webhooks/rust
  command -v cargo >/dev/null || fail "Rust is missing: install it with rustup"
  need cc build-essential
  [[ -d $(rustc --print target-libdir --target $wasm) ]] && return
  [[ ! -d $toolchain ]] && rustup target add $wasm && return
  # Where rustup can't download the target, conda-forge has a toolchain that includes it.
  if [[ ! -d $toolchain ]]; then
    command -v micromamba >/dev/null || fail "the wasm target is missing: run 'rustup target add $wasm'"
    micromamba create --yes --quiet --prefix "$toolchain" --channel conda-forge rust=1.96.0 rust-std-$wasm=1.96.0
  fi
  export PATH="$toolchain/bin:$PATH"
}
