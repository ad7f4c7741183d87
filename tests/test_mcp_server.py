"""The MCP server, as a real process, through the SDK's client and through Claude Code."""

import asyncio
import re

import pytest
from mcp import Client, StdioServerParameters

from tests.support.real_client import Claude, tool
from tests.support.repos import COMMAND
from tests.support.scripted_model import DEFAULT_TOOLS
from trajectories import api


def converse(repo, talk):
    async def run():
        server = StdioServerParameters(
            command=COMMAND, args=["mcp"], cwd=repo.root, env=repo.environment()
        )
        async with Client(server) as client:

            async def call(name, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            await talk(call)

    asyncio.run(run())


@pytest.mark.parametrize("worker", ["off", "on"])
def test_record_search_expand_and_why(repo, worker):
    repo.env["TRAJECTORY_WORKER"] = worker
    if worker == "on":
        repo.run("worker", "start")

    async def talk(call):
        assert "trajectory new" in await call("record_chapter", title="Early", fails=True)
        api.new(repo.project(), "Sessions")
        await call("record_chapter", title="Storage")
        assert "waits" in await call("send", to="Reviewer", text="The store is ready")
        await call(
            "record_decision",
            title="Session store",
            chosen="Redis, in app.py",
            alternatives=["Signed cookies"],
        )
        await call("record_retrospective", summary="Moved the sessions", confidence=0.9)
        proposed = await call("remember", text="Carts expire after a day")
        assert "[proposed]" in await call("expand", id=re.search(r"les_\w+", proposed)[0])
        found = await call("search", query="--redis", type="decision")
        assert "Signed cookies" in await call("expand", id=re.search(r"evt_\w+", found)[0])
        assert "Redis" in await call("why", target="app.py")
        assert "No trajectory matches" in await call("expand", id="--help", fails=True)

    converse(repo, talk)
    story = api.story(repo.project())
    assert (story.chapters[0].title, story.retrospective.confidence) == ("Storage", 0.9)


def test_the_real_client_calls_a_tool_and_gets_hints(repo):
    repo.env["TRAJECTORY_WORKER"] = "on"
    project = repo.project()
    earlier = api.new(project, "Arithmetic").trajectory
    api.decision(project, "Overflow in app.py", "Saturate quietly", ["Raise"])
    api.complete(project, write=False)
    repo.run("init", "--no-model")
    repo.run("worker", "start")
    repo.run("search", "overflow")

    record = "mcp__trajectory__record_decision"
    run = Claude(repo).run(
        "Tidy up the arithmetic helpers",
        [
            tool("Read", file_path=str(repo.root / "app.py")),
            tool(record, title="Naming", chosen="Verbs"),
            "Done.",
        ],
        tools=(*DEFAULT_TOOLS, record),
    )
    after_reading = run.lane()[1].text
    assert "Saturate quietly" in after_reading
    assert earlier.id in after_reading
    story = api.story(repo.project())
    assert story.trajectory.title == "Tidy up the arithmetic helpers"
    assert "Naming: Verbs" in [event.content for event in story.events]
