# shellcheck shell=bash
# The scripts source this file. It changes to the root of the project, finds Go, and defines their helpers.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The linter's cache holds absolute paths, so checkouts cannot share one.
export GOLANGCI_LINT_CACHE=$PWD/bin/_lint

fail() {
	echo "$*" >&2
	exit 1
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages installs the Debian packages that are missing, and says so first.
install_packages() {
	local missing=() package
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ! command -v apt-get >/dev/null; then
		echo "This needs your system's equivalents of these Debian packages: ${missing[*]}" >&2
		return 1
	fi
	echo "Installing with apt-get: ${missing[*]}"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# go_tool PACKAGE VERSION builds a Go command into bin, unless it is there already, and prints its path.
go_tool() {
	local path=$PWD/bin/${1##*/}-$2/${1##*/}
	[[ -x $path ]] || GOBIN=${path%/*} go install "$1@$2" 2>&1 | sed '/^go: downloading/d' >&2 || return
	echo "$path"
}

golangci_lint() { go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint v2.12.2; }
apidiff() { go_tool golang.org/x/exp/cmd/apidiff v0.0.0-20261211212107-2c960c75c82f; }

# step prints a command with the time since the script began, and runs it. It takes variables and -C as env does.
step() {
	printf '\n== %s (at %d s)\n' "${*#"$PWD"/}" $SECONDS
	env "$@"
}

# check_out REVISION DIRECTORY makes a clean clone. Unlike an archive, a clone has the tags from which Go takes the version.
check_out() {
	git clone --quiet --no-checkout . "$2"
	git -C "$2" -c core.autocrlf=false checkout --quiet --detach "$(git rev-parse "$1^{commit}")"
}

# Debian's Go may be too old even to fetch a newer one by itself, but any Go can download it as a module.
PATH=$PATH:/usr/local/go/bin
command -v go >/dev/null || install_packages golang-go ca-certificates
if ! go list -m >/dev/null 2>&1; then
	toolchain=golang.org/toolchain@v0.0.1-go1.26.8.$(go env GOOS)-$(go env GOARCH)
	if [[ ! -x bin/_go/bin/go ]]; then
		echo "Fetching Go 1.26 into bin/_go" # the underscore hides it from ./...
		(cd / && go mod download "$toolchain")
		mkdir -p bin && cp -rT --no-preserve=mode "$(go env GOMODCACHE)/$toolchain" bin/_go
		chmod +x bin/_go/bin/* bin/_go/pkg/tool/*/*
	fi
	PATH=$PWD/bin/_go/bin:$PATH
fi
