#!/usr/bin/env bash
# Installs the Debian packages that the tests lack. Where that would take a password, it names the command instead.
set -euo pipefail

missing=()
for program in tmux git git-lfs gh chromium openssl zsh fish; do command -v "$program" >/dev/null || missing+=("$program"); done
if [ "$(uname)" = Linux ]; then
  command -v bwrap >/dev/null || missing+=(bubblewrap)
  PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null || missing+=(iproute2)
fi
[ -d /usr/lib/postgresql ] || command -v initdb >/dev/null || missing+=(postgresql)
[ -x /usr/sbin/sshd ] || missing+=(openssh-server openssh-client)
command -v ps >/dev/null || missing+=(procps)
[ ${#missing[@]} -gt 0 ] || exit 0

sudo=$([ "$(id -u)" = 0 ] || echo "sudo -n")
if ! command -v apt-get >/dev/null || ! $sudo true 2>/dev/null; then
  echo "The tests need programs that this machine lacks. On Debian, this installs them:" >&2
  echo "  sudo apt-get install ${missing[*]}" >&2
  exit 1
fi
echo "Installing what the tests need: ${missing[*]}" >&2
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
