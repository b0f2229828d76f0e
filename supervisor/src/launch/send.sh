# shellcheck shell=sh
# The shell's side of --send-worker. It comes on standard input, and so do the calls to these functions.
# The names have a prefix so that no variable of the sandbox is changed.
boundary_token=@TOKEN@

boundary_say() { printf 'boundary-%s %s\n' "$boundary_token" "$*"; }

boundary_stop() {
  boundary_say "$@"
  exit 1
}

# On a terminal the shell is interactive, and would save this script as its history.
if [ -t 0 ]; then
  unset HISTFILE
  boundary_stop terminal
fi

# Makes an empty file that can run. Only running it shows that: BusyBox's `test -x` overlooks noexec.
boundary_make_file() {
  boundary_noexec=
  for boundary_place in "${TMPDIR-}" /tmp /dev/shm /var/tmp "${XDG_RUNTIME_DIR-}" /run "${HOME-}" "$PWD"; do
    [ -n "$boundary_place" ] || continue
    boundary_name=$boundary_place/.boundary-$boundary_token
    (umask 077 && set -C && : >"$boundary_name") 2>/dev/null || continue
    if chmod 700 "$boundary_name" && "$boundary_name" 2>/dev/null; then return; fi
    rm -f "$boundary_name"
    boundary_noexec="$boundary_noexec $boundary_place"
  done
  [ -z "$boundary_noexec" ] || boundary_stop "noexec$boundary_noexec"
  boundary_stop unwritable
}

# A descriptor that the sandbox leaks must stay as it is, for the worker to find.
boundary_find_descriptor() {
  for boundary_descriptor in 3 4 5 6 7 8 9; do
    boundary_file=/proc/self/fd/$boundary_descriptor
    [ -h "$boundary_file" ] || return 0
  done
  boundary_stop lacks 'a free descriptor'
}

# The variables come last, so that none of them decides what this script runs.
boundary_become() {
  boundary_say starting
  boundary_export
  exec "$@"
}

boundary_start_copy() { # PATH
  "$1" --version >/dev/null || boundary_stop missing
  boundary_become "$1" worker
}

boundary_start() {
  "$boundary_file" --version >/dev/null || boundary_stop broken
  boundary_become "$boundary_file" worker --close "$boundary_descriptor"
}

# Where there is no base64, the binary comes as calls to this.
boundary_add() {
  # shellcheck disable=SC2059 # The format's escapes are the bytes.
  printf "$1" >>"$boundary_file" || boundary_stop full "$boundary_place"
}

boundary_receive() { # MACHINE LINES
  if command -v uname >/dev/null && [ "$(uname -sm)" != "$1" ]; then boundary_stop machine "$(uname -sm)"; fi
  command -v chmod >/dev/null || boundary_stop lacks chmod
  command -v rm >/dev/null || boundary_stop lacks rm
  [ -d /proc/self/fd ] || boundary_stop lacks /proc
  boundary_find_descriptor
  boundary_make_file
  # The name goes before the first byte comes, so nothing is left however the copy ends.
  eval "exec $boundary_descriptor<\"\$boundary_name\""
  rm -f "$boundary_name"
  if command -v base64 >/dev/null && command -v head >/dev/null; then
    boundary_say base64
    head -n "$2" | base64 -d >"$boundary_file" || boundary_stop full "$boundary_place"
    boundary_start
  fi
  boundary_say printf
}
