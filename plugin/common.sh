# Shared by run.sh and build.sh, which set `scripts` and `data`.

. "$scripts/generated.sh"
lock=$data/building

# Sets `python` and `main` from the environment $1. Fails without one, or if its Python is gone.
find_program() {
    python=$1/bin/python
    [ -d "$1/Scripts" ] && python=$1/Scripts/python.exe
    for main in "$1"/lib/python*/site-packages "$1/Lib/site-packages"; do
        main=$main/trajectories/__main__.py
        [ -f "$main" ] && [ -x "$python" ] && return
    done
    return 1
}

quoted() {
    printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

# An hour's age covers a process id that was used again after a restart.
is_building() {
    read -r builder 2>/dev/null <"$lock" && kill -0 "$builder" 2>/dev/null &&
        [ -z "$(find "$lock" -mmin +60)" ] && ! ps -o stat= -p "$builder" 2>/dev/null | grep -q Z
}

# The build outlives the session, and holds none of its pipes. macOS has no setsid, and there
# job control gives the build its own process group.
start_build() {
    is_building && return
    (
        detach=setsid
        command -v setsid || { detach=nohup && set -m; }
        $detach sh "$scripts/build.sh" &
    ) </dev/null >/dev/null 2>&1
}
