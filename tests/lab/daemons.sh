# shellcheck shell=bash
# What dockerd-up and kube-up share. Sourcing it prepares a `lab --cgroup` for container runtimes.
set -euo pipefail
[[ -e /etc/boundary-lab ]] || { echo "$0: run this inside the lab" >&2 && exit 2; }
[[ -O /sys/fs/cgroup ]] || { echo "$0: start the lab with --cgroup" >&2 && exit 2; }
# A container may mount sysfs for writing only if one that is visible already is writable.
mount -o remount,bind,rw /sys
mount -o remount,bind,rw /sys/fs/cgroup
mount --make-rshared /
mkdir -p /var/log /var/lib

daemon() { # daemon COMMAND...
  setsid --fork "$@" </dev/null >"/var/log/${1##*/}.log" 2>&1
}

await() { # await SECONDS COMMAND...
  local end=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    if ((SECONDS >= end)); then
      echo "$0: timed out on: ${*:2}" >&2
      tail -n 5 /var/log/*.log >&2
      exit 1
    fi
    sleep 0.1
  done
}

busybox_root() { # busybox_root DIR
  mkdir -p "$1"/{bin,etc,root,var,run,home/agent}
  mkdir -m 1777 "$1/tmp"
  ln -s ../run "$1/var/run"
  cp /usr/bin/busybox "$1/bin"
  chroot "$1" /bin/busybox --install -s /bin
  printf '%s\n' root:x:0:0::/root:/bin/sh agent:x:1000:1000::/home/agent:/bin/sh >"$1/etc/passwd"
}

add_libraries() { # add_libraries DIR PROGRAM; a static program has none
  local library
  for library in $(ldd "$2" | grep -o '/[^ :]*'); do cp --dereference --parents "$library" "$1"; done
}

add_program() { # add_program DIR PROGRAM
  cp --dereference --parents "$2" "$1"
  add_libraries "$1" "$2"
}
