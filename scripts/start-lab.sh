# Sourced. Serves the dirty lane with $lab until the script ends, and sets $work and $config.
work=$(mktemp -d)
"$lab" dirty-lane >"$work/lab.log" </dev/null &
served=$!
trap 'kill $served; wait; rm -rf "$work"' EXIT
until grep -q '^Type ' "$work/lab.log"; do
    kill -0 $served
    sleep 0.1
done
config=$(sed -n 's/^SSH config: *//p' "$work/lab.log")
