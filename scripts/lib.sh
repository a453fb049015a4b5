# shellcheck shell=bash
# What the scripts share. They run from the module's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# install_packages installs the Debian packages that are missing, and says so first.
install_packages() {
	local missing=() package sudo=()
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
	done
	((${#missing[@]})) || return 0
	if ! command -v apt-get >/dev/null; then
		echo "This needs your system's equivalents of these Debian packages: ${missing[*]}" >&2
		return 1
	fi
	((EUID == 0)) || sudo=(sudo)
	echo "Installing with apt-get: ${missing[*]}"
	"${sudo[@]}" apt-get update -qq
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

PATH=$PATH:/usr/local/go/bin
if ! go list -m >/dev/null; then
	echo "This needs Go 1.26, or Go 1.21 or later, which fetches it: see https://go.dev/doc/install" >&2
	exit 1
fi
