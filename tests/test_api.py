"""The Python API as a whole. Each function's behaviour is tested with its own package."""

import inspect
import os
import typing

from trajectories import api, errors

FUNCTIONS = [each for each in vars(api).values() if inspect.isfunction(each)]


def own_classes(hint, found):
    """The project's classes in a type, and in the fields of those."""
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        own_classes(part, found)
    if inspect.isclass(hint) and hint.__module__.startswith("trajectories.") and hint not in found:
        found.add(hint)
        if hint is not api.Project:
            own_classes(list(typing.get_type_hints(hint).values()), found)
    return found


def test_it_exports_every_type_that_its_functions_take_return_or_raise():
    hints = [typing.get_type_hints(each, localns=vars(api)) for each in FUNCTIONS]
    used = own_classes([hint for each in hints for hint in each.values()], set())
    used |= {each for each in vars(errors).values() if inspect.isclass(each)}
    assert {api.Hit, api.Reason, api.NotFound} <= used
    assert [each for each in used if getattr(api, each.__name__, None) is not each] == []


def test_help_does_not_print_the_variables_of_the_process():
    parameters = [each for f in FUNCTIONS for each in inspect.signature(f).parameters.values()]
    assert [each for each in parameters if each.default is os.environ] == []


def test_upkeep_takes_plain_paths_and_leaves_the_project_usable(repo, tmp_path):
    project = api.open_project(repo.root)
    started = api.new(project, "Move sessions out of process").trajectory

    assert [each.id for each in api.all_projects()] == [project.id]
    assert api.backup(str(tmp_path / "copy")).databases == 1
    findings = api.examine(str(repo.root), os.environ)
    assert any("trajectory init" in each.fix for each in findings)
    assert api.current(project).id == started.id
