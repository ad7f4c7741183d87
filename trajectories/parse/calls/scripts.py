"""What a shell script does as a whole: its kind, its signature and the files that it touches."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator

from msgspec import Struct

from trajectories.model import CHECKS
from trajectories.parse.calls import shell
from trajectories.parse.calls.paths import Paths, is_outside
from trajectories.parse.calls.programs import from_subcommand, kind_of, unwrapped
from trajectories.patterns import regex
from trajectories.text import one_line

#: A script has the first of these kinds that one of its commands has.
_PRECEDENCE = (
    *("commit", "pull_request", "push", *CHECKS, "install", "edit"),
    *("command", "web", "git", "search", "read", ""),
)
_HAS_NO_KIND = regex(
    r"cd|pushd|popd|echo|printf|export|set|unset|source|true|false|sleep|for|case|test|pwd|mkdir"
    r"|exit|wait|[.:]|\[+"
)
MOVES_FILES = frozenset({"rm", "mv", "cp", "touch", "unlink"})
_NOISE = regex(
    r"-[qvxs]+|--(?:quiet|verbose|silent|no-header|no-colou?r|nocapture)|-count=1"
    r"|--(?:tb|colou?r|reporter|durations|maxfail|output-format)=.*|--"
)
_PLAIN_PATH = regex(r"(?!-)[^$`*?{}\n]+")
_TEMPORARY = regex(r"(?:/private)?/(?:tmp|var/folders)/")
_UNKNOWN_FOLDER = "/?"
_FILE_NAME = regex(r"[\w./@+-]*\w\.[A-Za-z]\w{0,7}")


class Step(Struct):
    command: shell.Command
    #: Without wrappers.
    words: list[str]
    cwd: str
    kind: str = ""
    #: It reads the output of the command before it.
    piped: bool = False
    files: list[str] = []
    #: By the keys of a call's `raw`: changed, created, deleted, restored.
    effects: dict[str, list[str]] = {}

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if word and not word.startswith("-")]


def _flattened(script: str, depth: int = 0) -> Iterator[tuple[shell.Command, list[str]]]:
    for command in shell.parse(script):
        words = unwrapped(command.words) or [":"]
        runs_text = words[0] in ("bash", "sh", "zsh") and len(words) > 2
        if runs_text and re.fullmatch(r"-\w*c", words[1]) and depth < 3:
            inner = list(_flattened(words[2], depth + 1))
            if inner:
                inner[-1][0].then = command.then
                inner[-1][0].writes += command.writes
            yield from inner
        else:
            yield command, words


def edited_by(step: Step) -> list[str]:
    """The files that a program writes with text from its arguments or its input."""
    if step.words[0] not in ("sed", "gsed", "perl"):
        return step.operands if step.words[0] == "tee" else []
    options = [word for word in step.words if word.startswith("-")]
    if not any(re.match(r"-[Enprl0]*i|--in-place", option) for option in options):
        return []
    scripts = sum(re.fullmatch(r"-\w*e", option) is not None for option in options)
    return [word for word in step.operands if word != ".bak"][max(scripts, 1) :]


def _restored(words: list[str]) -> tuple[str, list[str]]:
    """The effect of a git command that overwrites work, and the paths that it overwrites."""
    _, action, *rest = words
    operands = [word for word in rest if not word.startswith("-")]
    if action == "reset" and "--hard" in rest:
        return "restored", [":/"]
    if action == "restore" and ("--worktree" in rest or not {"--staged", "-S"} & set(rest)):
        from_elsewhere = any(word.startswith(("--source", "-s")) for word in rest)
        return ("changed", operands[-1:]) if from_elsewhere else ("restored", operands)
    if action != "checkout" or {"-b", "-B", "--ours", "--theirs"} & set(rest):
        return "", []
    if "--" in rest:
        names = rest[rest.index("--") + 1 :]
    else:
        names = [word for word in operands if word == "." or _FILE_NAME.fullmatch(word)]
    source = [word for word in operands if word not in names]
    return "restored" if source in ([], ["HEAD"]) else "changed", names


def _moved(program: str, names: list[str]) -> dict[str, list[str]]:
    if program in ("rm", "unlink"):
        return {"deleted": names}
    if program == "touch":
        return {"changed": names}
    if len(names) < 2:
        return {}
    *sources, target = names
    into_folder = target.endswith(("/", ".")) or len(sources) > 1
    made = [f"{target}/{name.rpartition('/')[2]}" for name in sources] if into_folder else [target]
    return {"deleted": sources, "created": made} if program == "mv" else {"changed": made}


def _effects(step: Step) -> dict[str, list[str]]:
    program = step.words[0]
    if program in MOVES_FILES:
        return _moved(program, step.operands)
    if edited := edited_by(step):
        return {"changed": edited}
    words = from_subcommand(step.words)
    if program != "git" or len(words) < 2 or "--cached" in words:
        return {}
    if words[1] in ("rm", "mv"):
        return _moved(words[1], [word for word in words[2:] if not word.startswith("-")])
    effect, names = _restored(words)
    return {effect: names} if names else {}


def _signature_of(words: list[str], is_check: bool) -> str:
    if words[:2] == ["npm", "run"] and words[2:3] == ["test"]:
        words = ["npm", *words[2:]]
    kept = [word for word in words[:40] if not (is_check and _NOISE.fullmatch(word))]
    return " ".join(
        shlex.quote(word) if not word or re.search(r"[\s|&;()<>]", word) else word for word in kept
    )


class Script:
    def __init__(self, text: str, cwd: str, paths: Paths) -> None:
        self._paths = paths
        self.steps: list[Step] = []
        folders: dict[tuple[int, ...], str] = {(): paths.absolute(cwd or ".")}
        piped = stashed = False
        for command, words in _flattened(text):
            scope = command.scope
            here = next(
                folders[scope[:n]] for n in range(len(scope), -1, -1) if scope[:n] in folders
            )
            step = Step(command, words, here, piped=piped)
            if words[0] in ("cd", "pushd"):
                folders[scope] = self._folder(step.operands[0] if step.operands else "~", here)
            elif words[:2] == ["git", "-C"] and len(words) > 2:
                step.cwd = self._folder(words[2], here)
            self._classify(step)
            # A commit or a check in a throwaway folder is no part of the work.
            if step.kind in ("commit", *CHECKS) and step.cwd != paths.absolute(cwd or "."):
                made = "mktemp" in text and (step.kind == "commit" or step.cwd == _UNKNOWN_FOLDER)
                if made or _TEMPORARY.match(paths.relative(step.cwd)):
                    step.kind = "git" if step.kind == "commit" else "command"
            if step.kind in CHECKS and (stashed or self._runs_throwaway_script(step)):
                step.kind = "command"
            elif words[:2] == ["git", "stash"]:
                # What runs while the work is stashed checks the code as it was before.
                stashed = step.operands[1:2] in ([], ["push"], ["save"])
            self.steps.append(step)
            piped = command.then == "|"
        self.kind = min((step.kind for step in self.steps), key=_PRECEDENCE.index, default="")
        kinds = CHECKS if self.kind in CHECKS else (self.kind,)
        #: The steps that give the script its kind.
        self.main = [step for step in self.steps if step.kind in kinds]
        self.kind = self.kind or "command"

    def _folder(self, name: str, cwd: str) -> str:
        if "show-toplevel" in name or "CLAUDE_PROJECT_DIR" in name:
            return self._paths.root
        # A folder that only the shell knows is taken to be outside the checkout.
        return self._paths.absolute(name, cwd) if _PLAIN_PATH.fullmatch(name) else _UNKNOWN_FOLDER

    def _runs_throwaway_script(self, step: Step) -> bool:
        scripts = (word for word in step.command.words[:2] if word.endswith(".sh"))
        return any(_TEMPORARY.match(self._paths.relative(each, step.cwd)) for each in scripts)

    def _inside(self, names: list[str], cwd: str) -> list[str]:
        plain = [name for name in names[:100] if _PLAIN_PATH.fullmatch(name)]
        found = [
            self._paths.relative(self._paths.root if name == ":/" else name, cwd) for name in plain
        ]
        return [path for path in found if not is_outside(path)]

    def _classify(self, step: Step) -> None:
        program = step.words[0]
        step.kind = "" if _HAS_NO_KIND.fullmatch(program) else kind_of(step.words)
        if step.piped and step.kind in ("read", "search", "command"):
            step.kind = ""
        if step.kind == "read":
            names = step.operands[program == "sed" :] + step.command.reads
            step.files = self._inside([name for name in names if not name.isdigit()], step.cwd)
        elif step.kind in CHECKS:
            names = [name.partition("::")[0] for name in step.operands]
            step.files = self._inside(list(filter(_FILE_NAME.fullmatch, names)), step.cwd)
            return
        effects = _effects(step)
        writes = [name for name in step.command.writes if not name.startswith("/dev/")]
        only_writes = bool(effects) or (bool(writes) and step.kind in ("", "read"))
        effects["changed"] = effects.get("changed", []) + writes
        for effect, names in effects.items():
            if inside := self._inside(names, step.cwd):
                step.effects[effect] = inside
        if only_writes and step.effects:
            step.kind = "git" if "restored" in step.effects else "edit"
        elif only_writes and step.kind == "read":
            step.kind = ""

    @property
    def folders(self) -> list[str]:
        """Where its main steps ran."""
        return list(dict.fromkeys(self._paths.relative(step.cwd) for step in self.main))

    @property
    def signature(self) -> str:
        return self._summary(lambda step: step.words)

    @property
    def typed(self) -> str:
        """The signature with its wrappers, such as `python -m` and `uv run`."""
        return self._summary(lambda step: step.command.words)

    def _summary(self, words_of: Callable[[Step], list[str]]) -> str:
        if self.kind in ("commit", "push", "pull_request"):
            length = 3 if self.kind == "pull_request" else 2
            return " ".join(from_subcommand(self.main[0].words)[:length])
        is_check = self.kind in CHECKS
        steps = [step for step in self.main if step.kind][: 4 if is_check else 2]
        operator = " && " if is_check or not steps or steps[0].command.then == "&&" else "; "
        parts = dict.fromkeys(_signature_of(words_of(step), is_check) for step in steps)
        folder = self._paths.relative(self.main[0].cwd) if is_check else "."
        entered = [] if folder == "." or is_outside(folder) else [f"cd {shlex.quote(folder)}"]
        return one_line(operator.join([*entered, *parts]), 200)

    @property
    def files(self) -> list[str]:
        named = (
            path
            for step in self.steps
            for paths in (*step.effects.values(), step.files)
            for path in paths
        )
        return [path for path in dict.fromkeys(named) if path != "."]

    def effects(self, succeeded: bool) -> dict[str, list[str]]:
        """Of a script that failed, only what came before a check is known to have been done."""
        done = self.steps
        if not succeeded:
            done = done[: done.index(self.main[0])] if self.kind in CHECKS else []
        merged: dict[str, dict[str, None]] = {}
        for step in done:
            for effect, paths in step.effects.items():
                for name in {effect, "restored" if effect == "restored" else "changed"}:
                    merged.setdefault(name, {}).update(dict.fromkeys(paths))
        return {effect: list(paths) for effect, paths in sorted(merged.items())}

    def filters(self, step: Step) -> list[Step]:
        """The rest of a step's pipeline."""
        rest = self.steps[next(n for n, other in enumerate(self.steps) if other is step) + 1 :]
        return rest[: next((n for n, other in enumerate(rest) if not other.piped), len(rest))]

    @property
    def is_chained(self) -> bool:
        """Whether its last main step runs only if the others have succeeded."""
        first, last = (self.steps.index(self.main[n]) for n in (0, -1))
        return all(step.command.then == "&&" for step in self.steps[first:last])

    @property
    def hides_status(self) -> bool:
        """Whether it can exit 0 although one of its main steps failed."""
        options = " ".join(" ".join(step.words) for step in self.steps if step.words[0] == "set")
        passes_on = {"&&": True, "|": "pipefail" in options, ";": " -e" in options}
        operators = [step.command.then for step in self.steps[self.steps.index(self.main[0]) :]]
        return operators[-1] == "&" or not all(map(passes_on.get, operators[:-1]))
