"""A copy of the Claude Code plug-in, and a machine on which only chosen programs exist."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import uuid
from pathlib import Path

from tests.support.npm_tools import ROOT
from tests.support.package_copy import until
from tests.support.repos import Client

PROGRAMS = """sh env git node cat chmod cp du find grep ln mkdir mktemp mv nohup ps rm rmdir sed
    setsid sleep tr uname wc bash ls"""
#: In place of uv: the package is copied, and the libraries are this environment's. It waits while
#: the file `hold` exists, and fails while `offline` does.
QUICK_UV = """#!/bin/sh
case $1 in
venv) exec {python} -m venv --without-pip env ;;
pip)
    echo $$ >>{folder}/builds
    while [ -e {folder}/hold ]; do sleep 0.05; done
    [ -e {folder}/offline ] && exit 2
    libraries=$(echo env/lib/python*/site-packages)
    echo {libraries} >$libraries/borrowed.pth
    mv source/trajectories $libraries && mv source/*/ $libraries/trajectories ;;
esac
"""


def copy_plugin(root):
    """What a clone holds of it."""
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    for folder in (".claude-plugin", "plugin", *packages["package-dir"].values()):
        shutil.copytree(ROOT / folder, root / folder)
    for name in ("pyproject.toml", "constraints.txt", "README.md"):
        shutil.copy(ROOT / name, root)
    return root


def set_version(root, version):
    from trajectories import __version__

    for name in (".claude-plugin/plugin.json", "plugin/generated.sh", "trajectories/__init__.py"):
        (root / name).write_text((root / name).read_text().replace(__version__, version))


def bare_path(folder):
    """A folder for PATH, with no Python, no uv and nothing of ours."""
    folder.mkdir()
    for name in PROGRAMS.split():
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return folder


def add_program(folder, name, script):
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)


def add_quick_uv(folder):
    libraries = sysconfig.get_path("purelib")
    script = QUICK_UV.format(python=sys.executable, folder=folder, libraries=libraries)
    add_program(folder, "uv", script)


def wait_for_build(data, mark="built-*", seconds=120):
    """Until a build has left that file, and has ended."""
    until(lambda: any(data.glob(mark)) and not (data / "building").exists(), seconds)


class Plugin:
    """Runs its hook lines as the client does."""

    def __init__(self, folder):
        self.root = copy_plugin(folder / "the plug-in's root")
        self.data = Path(os.environ["CLAUDE_CONFIG_DIR"], "plugins/data/trajectory-trajectory")
        self.path = bare_path(folder / "bin")

    def hook(self, repo, name, payload, env=None):
        hooks = json.loads((self.root / "plugin" / "hooks.json").read_text())["hooks"]
        own = {"CLAUDE_PLUGIN_ROOT": self.root, "CLAUDE_PLUGIN_DATA": self.data, "PATH": self.path}
        done = subprocess.run(
            ["/bin/sh", "-c", hooks[name][0]["hooks"][0]["command"]],
            cwd=repo.root,
            env=repo.environment(env) | own,
            input=payload,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def session(self, repo, env=None):
        session = PluginClient(self, repo, env)
        session.context = session.start()
        return session

    def builds(self):
        path = self.path / "builds"
        return list(map(int, path.read_text().split())) if path.exists() else []


class PluginClient(Client):
    def __init__(self, plugin, repo, env):
        super().__init__(repo, env, id=str(uuid.uuid4()))
        self.plugin = plugin

    def _in_process(self, event, payload):
        name = json.loads(payload)["hook_event_name"]
        return self.plugin.hook(self.repo, name, payload.decode(), self.env)
