"""A session's stored form, and who may change it."""

import ast
import json
from pathlib import Path

import msgspec

import trajectories
from trajectories.store.record import encode
from trajectories.store.sessions import Mail, Session

FORMAT_1 = {
    "id": "new",
    "namesake": "before-clear",
    "hears_prompts": True,
    "strayed": True,
    "closing": True,
    "told": ["hint:evt_1"],
    "mail": {"heard": 7, "wakings": 2, "unheard": True},
}


def test_renamed_fields_keep_their_stored_names():
    session = msgspec.convert(FORMAT_1 | {"attended": False}, Session)
    assert session == Session(
        id="new",
        first_id="before-clear",
        reports_prompts=True,
        away=True,
        ended_task=True,
        shown={"hint:evt_1"},
        mail=Mail(read_to=7, stop_deliveries=2, missed=True),
    )
    assert json.loads(encode(session)) == FORMAT_1


def test_only_its_own_module_assigns_a_sessions_fields():
    package = Path(trajectories.__file__).parent
    fields = {*Session.__struct_fields__, *Mail.__struct_fields__}
    writers = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if node.attr in fields and ast.unparse(node.value).endswith(("session", "mail"))
    }
    assert writers == {"store/sessions.py"}
