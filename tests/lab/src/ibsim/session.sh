#!/bin/sh
# One SSH session on a simulated host: logs what was asked, then runs it with the host's tools alone.

PATH=/usr/bin:/bin
cd "${0%/*}" || exit
LAB_HOST=$(cat "$(echo "$SSH_CONNECTION" | cut -d ' ' -f 3)")
export LAB_HOST

# The simulated adapters have no sysfs, and this machine's own files and tools must stay out of reach.
confine() { sed -e 's| /sys/| /nonexistent-lab-root/sys/|g' -e 's|PATH=|IGNORED_PATH=|'; }

if [ "$SSH_ORIGINAL_COMMAND" = 'sh -s' ]; then
  script=$(cat)
  printf '%s\n' "$script" | sed -n "s/^run [0-9]* limited [0-9]* /$LAB_HOST /p" >>commands.log
  printf '%s\n' "$script" | confine | PATH=$PWD/bin sh -s
else
  printf '%s %s\n' "$LAB_HOST" "$SSH_ORIGINAL_COMMAND" >>commands.log
  PATH=$PWD/bin exec sh -c "$SSH_ORIGINAL_COMMAND"
fi
