"""What the resolver picks on each platform that docs/platforms.md names, and life with less."""

import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.conftest import MACHINE
from tests.support.npm_tools import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MEANING = {"chromadb", "onnxruntime"}
PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
#: Each platform, with the Pythons on which it searches by meaning.
PLATFORMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:-1],
    "aarch64-apple-darwin": PYTHONS[:-1],
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-pc-windows-msvc": [],
}


def resolve(wanted, *options):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate"]
    return subprocess.run(
        [*command, "--python", sys.executable, *options],
        input="\n".join(wanted),
        env={**MACHINE, "MACOSX_DEPLOYMENT_TARGET": "13.0"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def index():
    if resolve(["pip"]).returncode:
        pytest.skip("The package index cannot be reached")


@pytest.mark.parametrize("pins", [[], ["-c", ROOT / "constraints.txt"]], ids=["newest", "pinned"])
@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_plain_install_needs_no_compiler(index, platform, python, pins):
    if (platform, python) == ("aarch64-pc-windows-msvc", "3.11"):
        pytest.skip("Windows for Arm needs Python 3.12")
    target = ["--python-platform", platform, "--python-version", python]
    # With `--only-binary` the resolver would step back to older versions, as no user's does.
    picked = resolve(PROJECT["dependencies"], *target, *pins)
    assert picked.returncode == 0, picked.stderr
    versions = picked.stdout.split()
    wheels = resolve(versions, *target, "--only-binary", ":all:", "--offline")
    assert wheels.returncode == 0, wheels.stderr
    names = {Requirement(each).name for each in versions}
    assert names & MEANING == (MEANING if python in PLATFORMS[platform] else set())


@pytest.mark.parametrize(
    ("machine", "kernel", "expected"),
    [("arm64", "22.6.0", set()), ("arm64", "23.0.0", MEANING), ("x86_64", "24.1.0", set())],
)
def test_python_3_14_gets_chroma_on_a_mac_that_has_its_wheels(machine, kernel, expected):
    """The resolver cannot be told a kernel's version."""
    mac = {
        "sys_platform": "darwin",
        "python_version": "3.14",
        "platform_machine": machine,
        "platform_version": f"Darwin Kernel Version {kernel}: Mon Jul 29 21:13:04 PDT 2024",
    }
    wanted = map(Requirement, PROJECT["dependencies"])
    assert {each.name for each in wanted if each.marker and each.marker.evaluate(mac)} & (
        MEANING
    ) == expected


@pytest.mark.parametrize("absent", sorted(MEANING))
def test_without_a_library_search_goes_by_keywords_and_says_so(repo, tmp_path, absent):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{absent!r}] = None")
    repo.env["PYTHONPATH"] = str(tmp_path)
    repo.run("new", "Rate limit the login form")
    for command in (["init"], ["index"], ["search", "login"], ["doctor"]):
        done = repo.run(*command)
        assert "ONNX Runtime is not installed" in " ".join((done.stdout + done.stderr).split())
    assert "Rate limit" in repo.run("search", "login").stdout
