# shellcheck shell=bash disable=SC2034 # the variables are for those who source this
# What examples/run, tests/run and .ci/run share: Debian's packages and the build.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=${PMUTRACE_BUILD:-$ROOT/build}

BUILD_PACKAGES=(
	gcc libc6-dev clang meson ninja-build pkgconf python3
	libjson-c-dev libelf-dev libbpf-dev libtraceevent-dev libzstd-dev zlib1g-dev
	libiberty-dev liblzma-dev libdeflate-dev
)
# Check; a locale with a decimal comma; the peers; and what unpacks the reference data.
TEST_PACKAGES=(check locales trace-cmd linux-perf libdw-dev strace procps xz-utils zstd)

say() { echo "${0##*/}: $*" >&2; }
die() { say "$*"; exit 1; }

# install_packages PACKAGE...  Install those that are missing.
install_packages() {
	local package missing=() sudo=()
	if ! command -v apt-get >/dev/null; then
		say "this is not Debian, so install the like of these yourself: $*"
		return
	fi
	local installed
	installed=$'\n'$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)$'\n'
	for package; do
		[[ $installed == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ((EUID != 0)); then
		command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
		sudo=(sudo)
	fi
	say "installing ${missing[*]}"
	"${sudo[@]}" apt-get -qq update >&2 || say "apt-get update failed; trying anyway"
	quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
		-o DPkg::Lock::Timeout=600 --no-install-recommends "${missing[@]}"
	# A build directory from before has not looked for these.
	stale=1
}

# quietly CMD...  Show the command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) || {
		echo "$output" >&2
		die "failed: $*"
	}
}

# build DIR [MESON_OPTION...]  Configure if need be, and compile $TARGET, or everything.
# The compiler gives way to any tests that run meanwhile.
build() {
	local dir=$1
	shift
	if [[ ! -f $dir/build.ninja ]]; then
		say "building in $dir"
		quietly meson setup "$dir" "$ROOT" "$@"
	elif [[ ${stale-} ]]; then
		quietly meson setup --reconfigure "$dir" "$ROOT" "$@"
	elif (($#)); then
		quietly meson configure "$dir" "$@"
	fi
	# shellcheck disable=SC2086 # it may name several
	quietly nice ninja -k 0 -C "$dir" ${TARGET:-all}
}
