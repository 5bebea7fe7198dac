#!/usr/bin/env bash
# Measure robotnode against its targets, and print Markdown tables. All the sections
# take about twenty minutes, and want a Linux machine that is otherwise idle.
#
#   scripts/bench.sh [SECTION...]
#
#   official   start-up, memory and round trip, beside `openclaw node run`
#   link       how soon each of the two notices a dead idle link
#   memory     after 100,000 calls and RECONNECTS reconnects (30; each takes 4 s)
#   loop       CPU, status during a move, and tick lateness
#   latency    to the first servo write, and to the first braking write, also in a flood
#   commands   every command through every interface, on small and large inputs
#   kdl        inverse kinematics beside Orocos KDL, on the URDFs in the folder URDFS
#   go         the packages' own benchmarks
#
# official, link and latency need unshare, ip, nft and user namespaces.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(official link memory loop latency commands kdl go)
(($#)) || set -- "${all[@]}"
for section; do
  if [[ " ${all[*]} " != *" $section "* ]]; then
    echo "usage: bench.sh [SECTION...], where the sections are: ${all[*]}" >&2
    exit 2
  fi
done
chosen=" $* "

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0
if [[ -z ${ROBOTNODE_BINARY:-} ]]; then
  export ROBOTNODE_BINARY=$work/robotnode
  go build -trimpath -o "$ROBOTNODE_BINARY" ./cmd/robotnode
fi
go test -C e2e -c -o "$work/bench" ./bench

# measure TESTS: run those tests of e2e/bench, and print their tables.
measure() {
  local out=$work/${1//|/-} status=0
  touch "$out.md"
  (cd e2e/bench && ROBOTNODE_BENCH=$out.md "$work/bench" -test.v -test.run "^Test($1)\$") >"$out.log" 2>&1 || status=1
  cat "$out.md"
  if ((status)) || grep -q -- '--- SKIP' "$out.log"; then
    cat "$out.log" >&2
    return 1
  fi
}

kdl() {
  printf '\n## Inverse kinematics, beside Orocos KDL\n\n'
  local urdfs=${URDFS:-../shared/data/urdf}
  if [[ ! -d $urdfs ]]; then
    echo "Not measured: set URDFS to a folder with so101_new_calib.urdf, ur5.urdf and panda.urdf."
    return
  fi
  go run ./bench/kdl "$urdfs" | sed 's/^/    /'
}

packages() {
  printf "\n## The packages' benchmarks\n\n| Benchmark | Figures |\n| --- | --- |\n"
  go test -p 1 -run '^$' -bench . -benchtime 200ms ./... | awk '
    /^pkg:/ { n = split($2, path, "/"); package = path[n] }
    /^(--- )?FAIL/ { print > "/dev/stderr" }
    /^Benchmark.*ns\/op/ {
      sub(/^Benchmark/, "", $1); sub(/-[0-9]+$/, "", $1)
      figures = $3 " " $4
      for (i = 5; i < NF; i += 2) figures = figures ", " $i " " $(i + 1)
      print "| " package " " $1 " | " figures " |"
    }'
}

echo "$(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo), $(nproc) cores, load $(cut -d' ' -f1 /proc/loadavg), $(go env GOVERSION), $(scripts/version.sh)"
failed=0
for section in "${all[@]}"; do
  [[ $chosen == *" $section "* ]] || continue
  case $section in
  official) measure Official ;;
  # The link's long wait and the memory's counting do not disturb each other.
  link) measure DeadLink & ;;
  memory) measure Memory ;;
  loop) measure Loop ;;
  latency) measure 'FirstWrite|Braking|StopInAFlood' ;;
  commands) measure Commands ;;
  kdl) kdl ;;
  go) packages ;;
  esac || failed=1
  if [[ $section == link ]]; then waiting=$!; fi
  if [[ -n ${waiting:-} && ($section == memory || $chosen != *" memory "*) ]]; then
    wait "$waiting" || failed=1
    waiting=
  fi
done
exit "$failed"
