# A hook before the environment is built. It needs no Python: it leaves its payload in the spool
# for trajectories/ingest/early.py, which has the format, and starts the build.

# As `data_folder` in trajectories/home.py.
case $TRAJECTORY_HOME,$(uname) in
"~/"*) home=$HOME${TRAJECTORY_HOME#"~"} ;;
,Darwin) home="$HOME/Library/Application Support/trajectory" ;;
,MINGW* | ,MSYS*) home=$LOCALAPPDATA/trajectory ;;
,*) home=${XDG_DATA_HOME:-$HOME/.local/share}/trajectory ;;
*) home=$TRAJECTORY_HOME ;;
esac

repository_of() {
    (cd "$1" && cd "$(git rev-parse --git-common-dir || echo /dev/null)" && pwd -P)
}

# A session stays with the project where it began, but may move between its worktrees.
print_checkout() (
    here=$(repository_of .)
    if [ -z "$here" ] || [ "$here" != "$(repository_of "$CLAUDE_PROJECT_DIR")" ]; then
        cd "$CLAUDE_PROJECT_DIR"
    fi
    printf '%s\0' "root=$(git rev-parse --show-toplevel)" "ref=$(git symbolic-ref -q HEAD)" \
        "head=$(git rev-parse -q --verify HEAD)" \
        "reflog_size=$(wc -c <"$(git rev-parse --git-path logs/HEAD)")"
)

print_variables() {
    for name in $variables $(env | sed -nE "s/^(($setting_prefixes)[A-Z0-9_]*)=.*/\1/p"); do
        case $name in
        TRAJECTORY_PRIVACY_*) ;;
        *TOKEN | *KEY | *SECRET | *PASSWORD | *_URL) continue ;;
        esac
        eval "[ -z \"\${$name+set}\" ] || printf '%s\\0' \"\\\$$name=\$$name\""
    done
}

print_payload() {
    case $(printf %s "$TRAJECTORY_DISABLE" | tr -d ' ' | tr A-Z a-z) in
    "" | 0 | off | no | false) printf 'event=%s\0\0' "${1#hook:}" && cat ;;
    *) printf 'event=disabled\0\0%s' "$CLAUDE_CODE_SESSION_ID" && cat >/dev/null ;;
    esac
}

# Tells the user $2, unless the mark $1 says that they were told.
tell_once() {
    mkdir -p "$data/told" && mkdir "$data/told/$1" || return
    text=$(printf %s "$2" | tr -d '[:cntrl:]' | sed 's/[\\"]/\\&/g')
    printf '{"systemMessage": "trajectory: %s"}\n' "$text"
}

# Payloads are not redacted, so they do not pile up behind a build that keeps failing.
early=$home/spool/early
[ "$1" != hook:session-start ] || find "$early" -type f -mtime +13 -exec rm -f {} +
size=$(du -sk "$early")
kilobytes=${size%%[!0-9]*}

(
    umask 077
    [ "${kilobytes:-0}" -lt 200000 ] || { cat >/dev/null && exit; }
    mkdir -p "$early" && part=$(mktemp "$early/part.XXXXXXXX") || exit
    { print_checkout; print_variables; print_payload "$1"; } >"$part" && mv "$part" "$part.hook"
)
kept=$?

case $1 in hook:session-start | hook:user-prompt-submit)
    failure=$(cat "$data/failed")
    # A build that failed is tried again by each session, and one that was killed by each prompt.
    if [ "$1" = hook:session-start ] || [ -z "$failure" ] || [ -e "$lock" ]; then start_build; fi
    if [ $kept != 0 ]; then
        tell_once "spool-$CLAUDE_CODE_SESSION_ID" "Nothing is being recorded: $home cannot be \
written. Set TRAJECTORY_HOME to a folder that can."
    elif [ -n "$failure" ]; then
        tell_once "failed-$CLAUDE_CODE_SESSION_ID" "The plug-in is not set up yet. $failure \
Each new session tries again, and events are kept for 14 days."
    else
        tell_once building "Setting up in the background, which takes a minute or so. \
This session is being recorded already."
    fi
    ;;
esac
exit $kept
