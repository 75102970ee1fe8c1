# shellcheck shell=bash
# Installs packages: from conda-forge into the project, which needs no root, or else with apt.
# The caller sets $root, the checkout.

readonly BAD_INPUT=2 MISSING=3

note() { echo "ladder: $*" >&2; }
has() { command -v "$1" >/dev/null; }

# fail EXIT_CODE MESSAGE...
fail() {
  echo "error: ${*:2}" >&2
  exit "$1"
}

# among WORD LIST...
among() { [[ " ${*:2} " == *" $1 "* ]]; }

# conda's compilers break in a path with spaces, so such a checkout keeps them in the user's cache.
if [[ -n ${CONVLADDER_ENV_DIR:-} ]]; then
  environments=$(readlink -m "$CONVLADDER_ENV_DIR")
elif [[ ${root:?} == *[[:space:]]* ]]; then
  environments=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/convladder/env
else
  environments=$root/.env
fi

declare -rA APT_NAMES=(
  [gxx]=g++ [cmake]=cmake [ninja]=ninja-build [cli11]=libcli11-dev [fmt]=libfmt-dev
  [nlohmann_json]=nlohmann-json3-dev [libboost-devel]=libboost-context-dev [catch2]=catch2
  [matplotlib-base]=python3-matplotlib
)

# hold_lock DESCRIPTOR: waits for the file open there. The kernel frees a lock when its holders
# die, so there is never a stale one.
hold_lock() {
  local busy=75 status=0
  flock --nonblock --conflict-exit-code "$busy" "$1" || status=$?
  if ((status == busy)); then
    note "waiting for another ./ladder to finish"
    flock "$1"
  elif ((status != 0)); then
    note "this file system has no locks, so run one ./ladder at a time"
  fi
}

# The packages in an environment file, one to a line, with their versions.
listed_packages() { sed -nE '/^dependencies:/,$ s/^ *- ([^ ]+).*/\1/p' "$1"; }

# The versions of a package that environment.yml allows. A name with its own version stands.
conda_spec() {
  if [[ $1 == *[\<=\>]* ]]; then
    echo "$1"
  else
    listed_packages "$root/environment.yml" | grep -xE "$1([<=>].*)?" || echo "$1"
  fi
}

conda_program() {
  local program
  # `conda` is often a shell function, which leaves its program's path in a variable.
  for program in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if [[ -n $program ]] && type -P "$program"; then return; fi
  done
  return 1
}

# An environment counts only once its list of packages is written, which is done last.
is_ready() { [[ -f $environments/$1/.packages ]]; }

# conda_install ENVIRONMENT PACKAGE...: makes sure that the environment has the packages.
conda_install() {
  local prefix=$environments/$1 name specs=() held=() wanted=() program
  for name in "${@:2}"; do specs+=("$(conda_spec "$name")"); done
  mkdir -p "$environments" || return 1
  (
    hold_lock 8
    if is_ready "$1"; then mapfile -t held <"$prefix/.packages"; fi
    for name in "${specs[@]}"; do among "$name" "${held[@]}" || wanted+=("$name"); done
    ((${#wanted[@]} > 0)) || exit 0
    program=$(conda_program) || exit 1
    for name in "${held[@]}"; do
      among "${name%%[<=>]*}" "${specs[@]%%[<=>]*}" || specs+=("$name")
    done

    # What is there now is set aside, and comes back if the new one cannot be had.
    note "installing ${specs[*]} from conda-forge into $prefix"
    if is_ready "$1"; then rm -rf "$prefix.old" && mv "$prefix" "$prefix.old"; fi
    rm -rf "$prefix"
    if "$program" create --yes --quiet --prefix "$prefix" --override-channels \
      --channel conda-forge "${specs[@]}" </dev/null >"$prefix.log" 2>&1; then
      printf '%s\n' "${specs[@]}" >"$prefix/.packages"
      rm -rf "$prefix.old"
    else
      note "that failed; $prefix.log says why"
      rm -rf "$prefix"
      if [[ -d $prefix.old ]]; then mv "$prefix.old" "$prefix"; fi
      exit 1
    fi
  ) 8>"$environments/.lock"
}

apt_state=untried # Then ready or unusable, so that being offline costs one wait.

# apt_install DEBIAN_PACKAGE...
apt_install() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive) log=$environments/apt.log
  [[ $apt_state != unusable ]] && has apt-get && mkdir -p "$environments" || return 1
  if [[ $(id -u) != 0 ]]; then
    has sudo || return 1
    if [[ -t 0 ]]; then as_root=(sudo "${as_root[@]}"); else as_root=(sudo -n "${as_root[@]}"); fi
  fi
  note "installing $* with apt"
  if [[ $apt_state == untried ]]; then
    apt_state=ready
    # One dead source fails the update, though the others may serve: only the install decides.
    "${as_root[@]}" apt-get update -o Acquire::Retries=0 -o Acquire::http::Timeout=10 \
      >"$log" 2>&1 || true
    "${as_root[@]}" dpkg --configure --pending >>"$log" 2>&1 || true # After a killed install.
  fi
  if ! "${as_root[@]}" apt-get install --yes --no-install-recommends -o Acquire::Retries=0 \
    -o Acquire::http::Timeout=10 -o DPkg::Lock::Timeout=120 "$@" >>"$log" 2>&1; then
    apt_state=unusable
    note "that failed; $log says why"
    return 1
  fi
}

apt_names() {
  local name
  for name in "$@"; do echo "${APT_NAMES[$name]}"; done
}

# install_packages ENVIRONMENT PACKAGE...: tries both ways. The caller looks at what it got.
install_packages() {
  (($# > 1)) || return 0
  local names
  mapfile -t names < <(apt_names "${@:2}")
  conda_install "$@" || apt_install "${names[@]}" || true
}

fail_for_lack_of() {
  fail "$MISSING" "missing or too old, and could not be installed: $*."$'\n'"Put micromamba" \
    "on the PATH, or run: sudo apt-get install $(apt_names "$@" | paste -sd ' ')"
}
