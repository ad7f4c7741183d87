"""What a program does, going by its name and arguments."""

from __future__ import annotations

import re

from trajectories.patterns import regex

_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_PYTHON = regex(r"python[\d.]*|py")
#: Programs that run the rest of their arguments.
_WRAPPERS = frozenset(
    {
        *("sudo", "env", "time", "timeout", "gtimeout", "nice", "nohup", "exec", "stdbuf", "xargs"),
        *("xvfb-run", "cross-env", "npx", "bunx", "uvx", "pnpx", "go tool", "rtk", "rtk proxy"),
        *(f"{name} run" for name in ("uv", "poetry", "pipenv", "pdm", "pipx", "conda", "coverage")),
        *(f"{name} exec" for name in ("bundle", "pnpm", "npm", "yarn", "mise")),
        *("pnpm dlx", "yarn dlx", "mise x"),
    }
)
_WRAPPER_OPTION_WITH_VALUE = regex(
    r"-[unIPkp]|--(?:with|python|project|directory|extra|group|package|from|env-file|name)"
)
_RUNNER_OPTION_WITH_VALUE = regex(r"-[CcfFRw]|--(?:prefix|filter|dir|cwd|workspace|repo)")

#: Tried in order on the program and its first operands.
_KINDS = {
    "pull_request": r"gh pr (?:create|merge)|glab mr (?:create|merge)"
    r"|(?:gh pr edit|glab mr update)(?: \S+)*? (?:-[bdtF]|--(?:body|title|description)\S*)",
    "commit": r"git (?:commit|cherry-pick|revert|am)|jj commit",
    "push": r"git push",
    "search": r"git (?:grep|ls-files|ls-tree)|[efu]?grep|rg|ag|ack|find|fd|ls|tree|which|wc|stat",
    "git": r"git",
    "test": r"pytest|py\.test|unittest|tox|nox|jest|vitest|mocha|ava|rspec|phpunit|pest|ctest|bats"
    r"|(?:go|cargo|mix|dotnet|swift|deno|bun|flutter|dart|zig|bazel|rails|playwright|manage\.py|sbt"
    r"|stack|cabal|node|php artisan) (?:--)?test|cargo nextest|cypress run|gotestsum"
    r"|(?:mvnw?|gradlew?|xcodebuild)(?: \S+)*? (?:\S*:)?(?:test\w*|verify|check)",
    "lint": r"ruff (?:check|format.* --check)|mypy|pyright|flake8|pylint|eslint|stylelint|oxlint"
    r"|golangci-lint|staticcheck|shellcheck|rubocop|phpstan|swiftlint|hadolint|actionlint|yamllint"
    r"|go vet|cargo (?:clippy|check)|mix (?:credo|dialyzer)|(?:biome|deno|ty) (?:check|lint|ci)"
    r"|pre-commit run|(?:vue-)?tsc.* --noEmit|terraform validate|next lint"
    r"|(?:prettier|black|isort|cargo fmt|mix format).* --check\S*",
    "install": r"(?:pip3?|uv pip|pipx|gem|brew|apt|apt-get|conda|cargo|go) install|uv (?:add|sync)"
    r"|(?:npm|pnpm|yarn|bun|poetry|bundle|composer) (?:install|i|ci|add|require)|cargo add|go get"
    r"|go mod (?:tidy|download)|mix deps\.get|dotnet (?:restore|add)",
    "build": r"(?:vue-)?tsc|gcc|g\+\+|cc|clang|rustc|javac|ninja|webpack|mvnw?|gradlew?|xcodebuild"
    r"|(?:go|cargo|dotnet|swift|zig|bazel|docker|vite|next|uv|poetry|docker compose) build"
    r"|mix compile|cmake --build",
    "read": r"cat|head|tail|less|more|bat|nl|sed",
    "web": r"curl|wget",
}
_KIND = regex("|".join(f"(?P<{kind}>{how})(?: |$)" for kind, how in _KINDS.items()))
_TASK_RUNNER = regex(
    r"(?:(?:npm|pnpm|yarn|bun|mise|turbo|nx|composer|hatch)(?: run| run-script)?|make|just|task"
    r"|rake|mix|deno task)(?: -\S+| \w+=\S*)* (?P<task>\w\S*)"
    r"|(?:(?:ba)?sh )?(?P<script>\S+\.sh)(?: (?P<action>[a-z][a-z_-]*))?(?: |$)"
)
_TASKS = {
    "test": regex(r"(?<![a-z])(?:tests?|spec|e2e)(?![a-z])"),
    "lint": regex(r"lint|type-?check|(?<![a-z])(?:check|vet|ci|precommit|verify|tsc)\b"),
    "build": regex(r"build|compile|^all$"),
}
_CHANGES_WHAT_IT_FINDS = regex(r" -delete| -exec (?:rm|sed -i|perl -\w*i)")
_ONLY_COMPILES = regex(r"(?:go test(?: \S+)* -c|cargo test(?: \S+)* --no-run)(?: |$)")
_ONLY_ASKS = frozenset(
    {
        *("--help", "--version", "--collect-only", "--dry-run", "--no-commit"),
        *("--listTests", "--list-tests", "--showConfig", "--print-config"),
    }
)
#: A checking program, asked to do something else.
_CHECKS_NOTHING = regex(
    r"\S+ (?:version|help|linters|cache|config|init|list)(?: |$)"
    r"|.* (?:-h|--?list|--co|--init)(?: |$)"
)
#: In the name of a task or a script, as in `test:db:reset`.
_UPKEEP = regex(
    r"(?<![a-z])(?:set-?up|tear-?down|clean(?:-?up)?|reset|seed|install|prepare|init|start|stop|up"
    r"|down|serve|generate|create|migrate|open|logs)$|^(?:set-?up|clean|install|start|stop)[:_-]"
)
#: A script with such a name takes what to test. With another, its first word is a subcommand.
_RUNS_CHECKS = regex(r"(?:run[_-]?)?(?:tests?|lint|check|build|e2e|ci)|run|all|unit|integration")


def unwrapped(words: list[str]) -> list[str]:
    """The command that is really run, with its program's bare name first."""
    index = 0
    while index < len(words):
        if _ASSIGNMENT.match(words[index]):
            index += 1
            continue
        name = words[index].rpartition("/")[2].removesuffix(".exe")
        following = words[index + 1] if index + 1 < len(words) else ""
        if following == "-m" and _PYTHON.fullmatch(name) and index + 2 < len(words):
            index += 2
            continue
        if following.endswith("manage.py") and _PYTHON.fullmatch(name):
            index += 1
            continue
        after = index + (2 if f"{name} {following}" in _WRAPPERS else name in _WRAPPERS)
        while index < after < len(words) and re.match(r"-|\d|\w+@[\d.]+$", words[after]):
            after += 2 if _WRAPPER_OPTION_WITH_VALUE.fullmatch(words[after]) else 1
        if after == index or after >= len(words):
            return [name, *words[index + 1 :]]
        index = after
    return []


def from_subcommand(words: list[str]) -> list[str]:
    """Without the options that stand between a program and its subcommand, as in `git -C x log`."""
    if words[0] not in ("git", "gh", "make", "npm", "pnpm", "yarn", "go", "cargo"):
        return words
    index = 1
    while index < len(words) and words[index].startswith(("-", "+")):
        index += 2 if _RUNNER_OPTION_WITH_VALUE.fullmatch(words[index]) else 1
    return [words[0], *words[index:]]


def _kind_of_task(name: str, action: str) -> str:
    """`action`: a script's first argument, if that is a plain word."""
    runs = not action or _RUNS_CHECKS.fullmatch(name) or _RUNS_CHECKS.fullmatch(action)
    if not runs or _UPKEEP.search(name) or _UPKEEP.search(action):
        return ""
    return next((kind for kind, names in _TASKS.items() if names.search(name)), "")


def kind_of(words: list[str]) -> str:
    if not _ONLY_ASKS.isdisjoint(words):
        return "git" if words[0] == "git" else "command"
    if words[0] == "find" and _CHANGES_WHAT_IT_FINDS.search(" ".join(words)):
        return "edit"
    line = " ".join(word[:60] for word in from_subcommand(words)[:12])
    if _ONLY_COMPILES.match(line):
        return "build"
    if known := _KIND.match(line):
        is_idle = known.lastgroup in _TASKS and _CHECKS_NOTHING.match(line)
        return "command" if is_idle else known.lastgroup or ""
    if runner := _TASK_RUNNER.match(line):
        task = runner["task"] or runner["script"].rpartition("/")[2].removesuffix(".sh")
        if kind := _kind_of_task(task, runner["action"] or ""):
            return kind
        # `yarn jest` runs the program of that name.
        known = _KIND.match(line, runner.start("task")) if runner["task"] else None
        if known and known.lastgroup in _TASKS:
            return known.lastgroup
    return "build" if line == "make" else "command"
