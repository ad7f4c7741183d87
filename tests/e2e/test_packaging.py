"""What users install: the wheel, a git URL and the pinned versions."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.npm_tools import ROOT
from tests.support.repos import Repo

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = PYPROJECT["tool"]["setuptools"]["package-dir"]
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


@pytest.fixture
def source(tmp_path):
    """A copy of the source, so that building leaves nothing in the checkout."""
    copy = tmp_path / "source"
    for folder in PACKAGES.values():
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def pip(python, *args):
    subprocess.run([python, "-m", "pip", *map(str, args), *OFFLINE], check=True)


def build_wheel(source):
    pip(sys.executable, "wheel", source, "--wheel-dir", source.parent)
    return next(source.parent.glob("*.whl"))


def test_the_wheel_holds_every_source_file_under_one_package(source):
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(source / folder).as_posix()}"
        for package, folder in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    cache = source / "trajectories" / "__pycache__"
    cache.mkdir()
    (cache / "stale.pyc").touch()
    names = zipfile.ZipFile(build_wheel(source)).namelist()
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert "trajectories/py.typed" in expected


def test_every_dependency_is_pinned_and_no_host_is_named():
    text = (ROOT / "constraints.txt").read_text()
    assert "://" not in text
    pins = {}
    for line in text.splitlines():
        if not line.startswith("#"):
            pin = Requirement(line)
            version = str(pin.specifier).removeprefix("==")
            pins.setdefault(canonicalize_name(pin.name), []).append(version)
    project = PYPROJECT["project"]
    for group in [project["dependencies"], *project["optional-dependencies"].values()]:
        for wanted in map(Requirement, group):
            pinned = pins.get(canonicalize_name(wanted.name), [])
            assert any(wanted.specifier.filter(pinned)), f"Run `make pins` for {wanted}"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_workflow_works_when_installed_elsewhere(source, repo, tmp_path, origin):
    """The new environment borrows this one's libraries, but not its view of the checkout."""
    venv = tmp_path / "a venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": venv}))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if origin == "git":
        for args in (["init"], ["add", "."], ["commit", "-m", "Source"]):
            Repo(source).git(*args)
    wanted = build_wheel(source) if origin == "wheel" else f"git+{source.as_uri()}"
    pip(venv / "bin" / "python", "install", "--ignore-installed", wanted)
    shutil.rmtree(source)

    def run(*args):
        command = [venv / "bin" / "trajectory", *args]
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("init")
    settings = (repo.root / ".claude" / "settings.local.json").read_text()
    assert str(libraries / "trajectories") in settings and str(ROOT) not in settings
    assert "reached the store" in run("doctor")
    run("new", "Implement user authentication")
    run("decision", "Where do sessions live?", "--chosen", "Signed cookies")
    assert "Signed cookies" in run("brief")
    run("complete")
    assert "Signed cookies" in run("export", "--format", "markdown")
