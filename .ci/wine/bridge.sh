#!/usr/bin/env bash
# The Linux half of bridge.c. Paths go in and come out as Git for Windows spells them.
set -o pipefail
program=$1 stem=$2
trap 'rm "$stem".{words,variables,in}' EXIT
to_linux() { sed -zE 's,^file:///Z:,file://,; /^([A-Z_]+=)?[Zz]:/ { s/[Zz]://; s,\\,/,g }' "$@"; }
mapfile -d '' words < <(to_linux "$stem.words")
mapfile -d '' variables < <(to_linux "$stem.variables" | grep -zE '^(HOME|TZ|GIT_\w+)=')
spell=
[[ " ${words[*]} " == *" rev-parse "* ]] && spell='s,^/,Z:/,'
env -i -C "${words[0]}" PATH=/usr/bin:/bin "${variables[@]}" "$program" "${words[@]:1}" \
    <"$stem.in" 2>"$stem.err" | sed "$spell" >"$stem.out"
