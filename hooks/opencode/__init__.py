"""OpenCode. It has no command hooks, so `plugin.js` runs ours from inside the client."""
