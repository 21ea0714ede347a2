# The shell outlasts a command that ignores SIGTERM, so that `timeout` goes on to SIGKILL.
trap 'exit 143' TERM
read -r now _ </proc/uptime || exit
last=$((${now%.*} + span))
printf '%s hello\n' "$mark" >&2
printf '%s hello %s\n' "$mark" "$now"

# run JOB COMMAND...: past `last`, the next command could be cut short by `timeout`.
run() {
  job=$1 began=$now
  shift
  printf '%s stderr %s\n' "$mark" "$job" >&2
  printf '%s start %s\n%s stdout %s\n' "$mark" "$job" "$mark" "$job"
  "$@"
  status=$?
  read -r now _ </proc/uptime
  printf '%s end\n' "$mark" >&2
  printf '%s exit %s %s %s %s\n' "$mark" "$job" "$status" "$began" "$now"
  [ "${now%.*}" -le "$last" ] || exit
}
