# spared SECONDS FOLDER TURN COMMAND...: runs a firmware tool with no time limit. It first waits up
# to SECONDS for the lock on the adapter's FOLDER, which an earlier one holds for as long as it runs.
# Where there is no lock to take, TURN says whether this connection may have left one running.
spared() (
  trap '' HUP PIPE
  lock=none
  if [ -r "$2" ]; then
    exec 6<"$2"
    { flock -w "$1" 6 || flock -n 6; } 2>/dev/null
    case $? in 0) lock=ours ;; 1) lock=taken ;; esac
  fi
  case $lock/$3 in taken/* | none/again)
    echo 'an earlier one may still be running on this adapter' >&2
    exit 124
  esac
  shift 3
  "$@"
  exit
)
