#!/bin/sh
# Runs the real tool of this name on ibsim, where the adapter is always ibsim0 and SIM_HOST picks it.

PATH=/usr/bin:/bin:/usr/sbin:/sbin
tool=${0##*/}
export IBSIM_SOCKNAME="${PWD##*/}"

if [ "$tool" = ibstat ]; then
  for adapter in mlx5_0 mlx5_1; do
    # The simulator's rate is wrong for HDR.
    SIM_HOST="$LAB_HOST $adapter" ibsim-run ibstat | sed -e "s/ibsim0/$adapter/" -e '/Rate:/d'
  done
  exit
fi

if [ "$1 $3" != '-C -P' ]; then
  echo "lab: $tool was not told which adapter and port to use" >&2
  exit 125
fi
if [ "$tool" = perfquery ] && ! mkdir "seen/$LAB_HOST $*" 2>/dev/null; then
  flock console.lock sh console pending || exit 125
fi
export SIM_HOST="$LAB_HOST $2"
shift 2
exec ibsim-run "$tool" -C ibsim0 "$@"
