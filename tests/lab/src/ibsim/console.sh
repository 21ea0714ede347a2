#!/bin/sh
# console FILE: types FILE's lines at ibsim's prompt, each once the last has been taken, and removes it.

prompts() { grep -o 'sim> ' ibsim.log | wc -l; }

await_more_than() {
  tries=3000
  until [ "$(prompts)" -gt "$1" ]; do
    [ $((tries -= 1)) -gt 0 ] || exit 1
    sleep 0.01
  done
}

[ -e "$1" ] || exit 0
await_more_than 0
while read -r line; do
  shown=$(prompts)
  printf '%s\n' "$line" >console.in
  await_more_than "$shown"
  case $line in PerformanceSet*) tail -n 2 ibsim.log | grep -q 'has been set' || exit 1 ;; esac
done <"$1"
rm "$1"
