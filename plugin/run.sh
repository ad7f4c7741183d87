# What the Claude Code plug-in's hooks and MCP server run: `sh run.sh hook:<event>`, `sh run.sh mcp`.
# Once the environment is built, a tool call gets to `exec` with no other process started.

scripts=${0%/*}
data=${CLAUDE_PLUGIN_DATA:?}
. "$scripts/common.sh"

case $1 in
mcp)
    # The first session's own hook is building the environment.
    waited=0
    until find_program "$data/env" || [ $((waited += 1)) -gt 300 ]; do sleep 1; done
    exec "$python" -P -m trajectories mcp
    ;;
hook:session-start)
    if [ -n "$CLAUDE_ENV_FILE" ]; then
        printf 'export PATH="$PATH":%s\n' "$(quoted "$(cd "$data" && pwd)/bin")" >>"$CLAUDE_ENV_FILE"
    fi
    # After an update the earlier environment records until the new one is ready.
    [ -e "$data/built-$version" ] || ! find_program "$data/env" || start_build
    ;;
esac

find_program "$data/env" && exec "$python" -S -I "$main" "$1"
. "$scripts/early.sh"
