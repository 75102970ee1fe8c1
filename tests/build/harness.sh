# shellcheck shell=bash
# What the shell tests share. A test file defines functions test_NAME and ends with `run_test "$@"`.
set -euo pipefail

checkout=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
export checkout
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch" && rm -rf "$scratch"' EXIT
out=$scratch/stdout err=$scratch/stderr

failed() {
  echo "FAILED: $*"
  tail -n 40 "$out" "$err" 2>/dev/null
  exit 1
}

# expect_exit CODE COMMAND...: leaves what the command printed in $out and $err.
expect_exit() {
  local status=0
  "${@:2}" >"$out" 2>"$err" </dev/null || status=$?
  ((status == $1)) || failed "${*:2} exited with $status, not $1"
}

# CMake wraps its messages, so any run of white space counts as one space.
holds() { [[ -f $1 && $(tr -s '[:space:]' ' ' <"$1") == *"$2"* ]]; }
expect_in() { holds "$1" "$2" || failed "${1##*/} lacks '$2'"; }
expect_not_in() { ! holds "$1" "$2" || failed "${1##*/} has '$2'"; }
expect() { "$@" || failed "$*"; }

# script PATH: writes an executable bash script, whose body is on standard input.
script() {
  mkdir -p "$(dirname "$1")"
  { echo "#!$BASH" && cat; } >"$1"
  chmod +x "$1"
}

# fake_nvcc PATH RELEASE ARCHITECTURE...
fake_nvcc() {
  script "$1" <<END
case \$1 in
  --version) echo "Cuda compilation tools, release $2, V$2.0" ;;
  --list-gpu-arch) printf 'compute_%s\n' ${*:3} ;;
esac
END
}

# fake_gpu FOLDER COMPUTE_CAPABILITY DRIVERS_CUDA_VERSION
fake_gpu() {
  script "$1/nvidia-smi" <<<"if ((\$# > 0)); then echo $2; else echo '| CUDA Version: $3 |'; fi"
}

# fake_no_driver FOLDER
fake_no_driver() {
  script "$1/nvidia-smi" <<<'echo "NVIDIA-SMI 580.1 has failed to reach the driver"; exit 9'
}

# A value from the cache of the build under test.
build_setting() {
  sed -n "s/^$1:[A-Z]*=//p" "${CONVLADDER_TEST_BUILD:-$checkout/build}/CMakeCache.txt"
}

run_test() { "${1:?name a test_ function}"; }
