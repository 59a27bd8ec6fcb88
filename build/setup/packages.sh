#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. The tests start their own throwaway servers, so
# no service that comes with a package is started, now or at the next boot.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt. If a later step fails, install its equivalents of: $*"
  exit 0
fi

missing=()
for package in "$@"; do
  if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
    missing+=("$package")
  fi
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

if [[ $EUID -ne 0 ]]; then
  if ! command -v sudo >/dev/null; then
    echo "These packages are needed, and there is no sudo. As root, run: $0 ${missing[*]}" >&2
    exit 1
  fi
  echo "Using sudo to install: ${missing[*]}"
  exec sudo "$0" "${missing[@]}"
fi

enabled_servers() {
  for unit in postgresql.service pgbouncer.service mariadb.service mariadb.socket ssh.service ssh.socket \
    krb5-kdc.service krb5-admin-server.service; do
    if [[ $(systemctl is-enabled "$unit" 2>/dev/null) == enabled ]]; then echo "$unit"; fi
  done
}

# Debian asks this program whether it may start a service, and 101 means no. An administrator's own one stays.
policy=/usr/sbin/policy-rc.d
policy_is_ours=false
enabled_before=$(enabled_servers)
restore() {
  if $policy_is_ours; then rm -f "$policy"; fi
  for unit in $(enabled_servers); do
    grep -qxF "$unit" <<<"$enabled_before" || systemctl disable --quiet "$unit"
  done
}
trap restore EXIT
if [[ ! -e $policy ]]; then
  policy_is_ours=true
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod +x "$policy"
fi

echo "Installing with apt: ${missing[*]}"
export DEBIAN_FRONTEND=noninteractive
apt-get -qq update || echo "Some package lists could not be updated; going on with the rest."
apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 install --yes --no-install-recommends --no-remove "${missing[@]}"
