# What the benchmarks on the rig share. Their files go in $FLEET.
missed=0

heading() { printf '%-10s %8s %8s %8s\n' run 'wall s' 'CPU s' 'peak MB'; }

# measure NAME SECONDS_LEFT_OUT COMMAND...: its CPU includes its children's. Its memory is that of
# the largest process.
measure() {
    name=$1 left_out=$2
    shift 2
    find "$FLEET/seen" -type f -delete
    /usr/bin/time -q -o "$FLEET/time" -f '%e %U %S %M' "$@" >"$FLEET/$name.out" 2>"$FLEET/$name.err" || true
    awk -v left_out="$left_out" '{ print $1 - left_out, $2 + $3, $4 * 1024 / 1e6 }' "$FLEET/time" >"$FLEET/$name"
    awk -v name="$name" '{ printf "%-10s %8.1f %8.1f %8.0f\n", name, $1, $2, $3 }' "$FLEET/$name"
}

# check CLAIM COMMAND...
check() {
    claim=$1
    shift
    if "$@" >/dev/null; then echo "met     $claim"; else echo "MISSED  $claim" && missed=1; fi
}

# holds NAME OTHER CONDITION: in awk, $1 to $3 are NAME's wall, CPU and memory, and $4 to $6 OTHER's.
holds() { paste "$FLEET/$1" "$FLEET/$2" | awk "{ exit !($3) }"; }

# read_all_and_found_no_fault NAME HOSTS
read_all_and_found_no_fault() {
    [ -s "$FLEET/$1.out" ] || { cat "$FLEET/$1.err" >&2 && return 1; }
    jq -r '[.rounds[0].survey.devices[] | select(.role == "host") | .ports[] | select(.rx_load > 0)] as $loaded
        | "\($loaded | length) \(.verdict.signature)"' "$FLEET/$1.out" >"$FLEET/found"
    read -r ports verdict <"$FLEET/found"
    # A 1 s window is too short to rule out a bad signal, so a healthy fleet may be inconclusive.
    case $ports:$verdict in
        $((8 * $2)):no-fault-found | $((8 * $2)):inconclusive) ;;
        *) echo "$1: $ports ports under load, and the verdict $verdict" >&2 && return 1 ;;
    esac
}
