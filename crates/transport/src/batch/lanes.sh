head -c 1 || exit
if timeout -k 1 5 head -c 1; then
  limited() { exec timeout -k 1 "$@"; }
else
  limited() { shift; exec "$@"; }
fi

# say HEADER [BODY]: one message to descriptor 3. Lanes take turns by holding the one token in
# the pipe on descriptor 4. SIGPIPE is ignored so that the token is always put back.
trap '' PIPE
say() {
  read -r _ <&4
  printf '%s %s\n%s%s end\n' "$mark" "$1" "$2" "$mark" >&3
  sent=$?
  echo >&4
  [ "$sent" = 0 ] || exit
}

# timed JOB COMMAND...: its stdout goes to descriptor 5, and its stderr to stdout.
timed() {
  read -r began _ </proc/uptime
  (trap - PIPE; shift; "$@" 2>&1 >&5 3>&- 4>&- 5>&-)
  status=$?
  read -r ended _ </proc/uptime
  say "exit $1 $status $began $ended"
}

# run JOB COMMAND...: the dots keep trailing newlines.
run() {
  say "start $1"
  out=$({ err=$(timed "$@" | head -c "$cap"; echo .); say "stderr $1" "$err"; } 5>&1 | head -c "$cap"; echo .)
  say "stdout $1" "$out"
}

# Opens both ends of the unnamed pipe on stdin. Without /proc, lanes run in turn.
share_token() {
  if command exec 4<>/proc/self/fd/0; then
    next_lane() { :; }
  else
    exec 4<>/dev/null
    next_lane() { wait; }
  fi
  exec </dev/null
  (read -r began _ </proc/uptime; say "hello $began")
}
