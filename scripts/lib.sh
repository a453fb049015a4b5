# shellcheck shell=bash
# What the scripts share. They run from the module's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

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

PATH=$PATH:/usr/local/go/bin
if ! go list -m >/dev/null; then
	echo "This needs Go 1.26, or Go 1.21 or later, which fetches it: see https://go.dev/doc/install" >&2
	exit 1
fi
