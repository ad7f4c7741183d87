import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trajectories.errors import BadSettings
from trajectories.hooks.settings_file import SettingsFile

KEYS = st.text('ab",:}é/', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers(2, 9) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, min_size=1, max_size=4)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("settings") / "settings.json"


def edit(path, text, change, **options):
    path.write_bytes(text.encode())
    file = SettingsFile(path, **options)
    change(file)
    return file.edited()


def add(file):
    file.table("hooks")["Stop"] = [1]


def remove(file):
    del file.table("hooks")["Stop"]
    file.prune("hooks")


@settings(derandomize=True, deadline=None, database=None)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 0, 4, "\t"]))
def test_any_change_gives_the_data_that_was_asked_for(path, old, new, indent):
    text = edit(path, json.dumps(old, indent=indent), lambda file: setattr(file, "data", new))
    assert json.loads(text) == new


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1}',
        '\ufeff{\r\n\t"a": [1, 2.50, 1e3],\r\n\t"b": "\\u00e9"\r\n}\r\n',
        '\n{\n    "hooks": { "Other": [ ] },\n\n    "a": 1, "a": 2\n}\n\n',
        '// mine\n{\n  /* a, b */ "url": "http://x" // last, really\n}\n',
    ],
)
def test_adding_then_removing_restores_every_byte(path, text):
    added = edit(path, text, add, comments=True)
    assert '"Stop"' in added
    assert edit(path, added, remove, comments=True) == text


def test_what_is_added_follows_the_files_indentation_and_line_ends(path):
    assert edit(path, '{\r\n\t"a": 1\r\n}', add) == (
        '{\r\n\t"a": 1,\r\n\t"hooks": {\r\n\t\t"Stop": [\r\n\t\t\t1\r\n\t\t]\r\n\t}\r\n}'
    )


@pytest.mark.parametrize("text", ["{", "[]", '{"a": 1,}', '{"hooks": []}', "// no\n{}"])
def test_what_the_client_could_not_read_is_refused(path, text):
    with pytest.raises(BadSettings, match=r"settings\.json"):
        edit(path, text, add)
