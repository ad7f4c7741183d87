# Builds the plug-in's environment beside the one in use, and swaps it in once it works.

scripts=$(cd "${0%/*}" && pwd)
mkdir -p "${CLAUDE_PLUGIN_DATA:?}" && data=$(cd "$CLAUDE_PLUGIN_DATA" && pwd) || exit
. "$scripts/common.sh"
work=$data/work-$$
log=$data/build.log

# Two builds can both take over a dead one's lock, and removing the plug-in deletes it. Only the
# build that it names in the end has any effect.
holds_lock() {
    [ "$(cat "$lock")" = $$ ]
}

clean_up() {
    cd /
    rm -rf "$work"
    holds_lock && rm -f "$lock"
    # Left empty if the plug-in was removed meanwhile.
    rmdir "$data" 2>/dev/null
}

fail() {
    holds_lock && printf '%s\n' "$1" >"$data/failed"
    exit 1
}

install_with_uv() {
    "$1" venv --no-project --python "$requires_python" env &&
        "$1" pip install --python env -c source/constraints.txt ./source
}

install_with_pip() {
    "$1" -I -m venv env || fail "$1 cannot make a virtual environment. Install uv or python3-venv."
    find_program env
    "$python" -I -m pip install --no-compile --no-input -c source/constraints.txt ./source
}

install() {
    for uv in uv "$HOME/.local/bin/uv"; do
        "$uv" --version && { install_with_uv "$uv"; return; }
    done
    for name in $python_names; do
        "$name" -I -c "$python_check" && { install_with_pip "$name"; return; }
    done
    fail "It needs uv, or Python $requires_python. Install one."
}

echo $$ >"$lock-$$"
ln "$lock-$$" "$lock" || { ! is_building && mv -f "$lock-$$" "$lock"; }
rm -f "$lock-$$"
holds_lock || exit
trap clean_up EXIT
trap exit HUP INT TERM
[ -e "$data/built-$version" ] && find_program "$data/env" && exit
exec >"$log" 2>&1
rm -rf "$data"/work-*

# From a copy, since building writes into the source. Out of the user's project, its settings for
# Python and uv do not apply.
unset PYTHONHOME PYTHONPATH VIRTUAL_ENV
mkdir -p "$work/source" && cd "$scripts/.." && cp -R $sources "$work/source" && cd "$work" &&
    install && find_program env &&
    "$python" -I -m compileall -q "${main%/*}" && "$python" -S -I "$main" --version ||
    fail "Installing its libraries failed: check the network and the disk, and see $log."

holds_lock || exit
# An environment can be moved, but its scripts name the place where it was made.
rm -f env/bin/trajectory env/Scripts/trajectory.exe
[ ! -e "$data/env" ] || mv "$data/env" replaced || fail "Close the other sessions, which use it."
mv env "$data/env" && find_program "$data/env" && mkdir -p "$data/bin" || fail "See $log."
printf '#!/bin/sh\nexec %s -S -I %s "$@"\n' "$(quoted "$python")" "$(quoted "$main")" >trajectory
chmod +x trajectory && mv -f trajectory "$data/bin/"
rm -rf "$data/failed" "$data/told"
# Kept for every version, so that a session from before an update does not build the old one again.
: >"$data/built-$version"

# The first replaces the worker of an earlier version, and the second downloads the model for
# search. Either stores what has waited.
cd "${CLAUDE_PROJECT_DIR:?}" || exit
"$data/bin/trajectory" worker start
"$python" -I -c 'from trajectories import api; api.download_model(api.open_project(create=False))'
