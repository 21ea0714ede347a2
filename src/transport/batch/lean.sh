LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
export LC_ALL PATH
# The shell outlasts a command that ignores SIGTERM, so that `timeout` goes on to SIGKILL.
trap 'exit 143' TERM
read -r now _ </proc/uptime || exit
last=$((${now%.*} + span)) next=more

# Closes a command's two streams. Past `last`, the next command could be cut short by `timeout`.
report() {
  status=$?
  read -r now _ </proc/uptime
  [ "${now%.*}" -le "$last" ] || next=pause
  printf '%s\n' "$mark" >&2
  printf '%s %s %s %s\n' "$mark" "$status" "$now" "$next"
  [ "$next" = more ] || exit
}
report
