"""The manual keeps up with the product."""

import pkgutil
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import trajectories
from trajectories import api
from trajectories.cli.typer_app import HELP_ORDER, parser
from trajectories.maintenance import doctor
from trajectories.settings import Section

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_command_reference_is_current():
    visible = {name for name, command in parser().commands.items() if not command.hidden}
    assert visible == set(" ".join(HELP_ORDER.values()).split())
    generated = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert read("docs/commands.md") == generated, "Run `make docs`."


def test_every_setting_is_listed():
    for module in pkgutil.walk_packages(trajectories.__path__, "trajectories."):
        if "(Section)" in Path(module.module_finder.find_spec(module.name).origin).read_text(
            "utf-8"
        ):
            import_module(module.name)
    declared = {
        (section.name, key)
        for section in Section.__subclasses__()
        if section.__module__.startswith("trajectories.")
        for key in section.__struct_fields__
    }
    assert {section.name for section in doctor.SECTIONS} == {name for name, _ in declared}
    assert set(re.findall(r"^\| `\[(\w+)\] (\w+)`", read("docs/settings.md"), re.M)) == declared


def test_the_python_page_names_the_whole_api_and_its_example_runs(repo):
    page = read("docs/python.md")
    assert [name for name in vars(api) if name[0] != "_" and f"`{name}`" not in page] == []
    example = re.search(r"```python\n(.*?)```", page, re.S)[1]
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=repo.root, text=True)
    assert "Redis" in printed


def test_the_python_page_accounts_for_every_command():
    page = read("docs/python.md")
    assert [name for name in " ".join(HELP_ORDER.values()).split() if f"`{name}`" not in page] == []


def test_the_modules_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/.-]+(?:\.py|\.js|/))`", read("docs/architecture.md"))
    folders = [ROOT, ROOT / "trajectories", ROOT / "plugin"]
    assert [name for name in named if not any((each / name).exists() for each in folders)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_the_readme_lists_the_page(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    targets = [(page.parent / name if name else page, anchor) for name, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [
        (path, anchor) for path, anchor in targets if anchor and anchor not in anchors(path)
    ] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in read("README.md")
