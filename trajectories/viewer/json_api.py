"""The JSON API. Each route is one call of the Python API, and its docstring is in OpenAPI."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, Query, Request, Response, Security
from fastapi.security import HTTPBearer

from trajectories import api, times
from trajectories.app.reporting import Report
from trajectories.errors import BadInput
from trajectories.lessons.model import Lesson
from trajectories.model import Detail, Event, Retrospective, Story, Trajectory, short_hash
from trajectories.project import SESSION_VARIABLES, Project
from trajectories.search.search import Results
from trajectories.tasks.lifecycle import Outcome
from trajectories.viewer import searching
from trajectories.viewer.api_models import Ending, NewEvent, NewLesson, NewTrajectory
from trajectories.viewer.projects import projects_of

_MOST_EVENTS = 1000
_AGENT = "The caller's name. Its events are credited to it, and it sees only its own private notes."
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


class ProjectName(msgspec.Struct):
    id: str
    name: str
    root: str


class Brief(msgspec.Struct):
    text: str


class Ended(msgspec.Struct):
    """A trajectory that was started or ended, and what the caller should know besides."""

    trajectory: Trajectory
    remarks: list[str]


class Failure(msgspec.Struct):
    """One line, with the next step."""

    error: str


#: The schemas of what routes return, by name, for the OpenAPI document.
SCHEMAS: dict[str, Any] = {}


def _content(type: object) -> dict[str, Any]:
    where = "#/components/schemas/{name}"
    (schema,), named = msgspec.json.schema_components([type], ref_template=where)
    SCHEMAS.update(named)
    return {"content": {"application/json": {"schema": schema}}}


def _returns(type: object, status: int = 200) -> dict[str, Any]:
    """FastAPI cannot describe msgspec's types by itself."""
    return {
        "status_code": status,
        "responses": {status: _content(type)},
        "response_class": Response,
    }


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


class _Caller:
    def __init__(
        self,
        request: Request,
        project: str,
        agent: Annotated[str, Query(pattern=r"^\w[\w./-]{0,59}$", description=_AGENT)] = "api",
    ) -> None:
        if agent.casefold() == "user":
            raise BadInput("`user` stands for a person. Give the agent another name.")
        self._projects, self._ref = projects_of(request), project
        # A name is redacted before it is stored, and a session's id is not.
        self._variables = {
            SESSION_VARIABLES[0]: f"api-{short_hash(agent)}",
            "TRAJECTORY_AGENT": agent,
        }

    def open(self) -> Project:
        """For the route to call, since a dependency runs in another thread."""
        return self._projects.open(self._ref, self._variables)


Caller = Annotated[_Caller, Depends()]
router = APIRouter(
    prefix="/api/projects",
    # Only for the OpenAPI document: the guard has checked the token by now.
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses={"4XX": {"description": "Refused", **_content(Failure)}},
    generate_unique_id_function=lambda route: route.name,
)


def _ended(outcome: Outcome, status: int = 200) -> Response:
    return _json(Ended(outcome.trajectory, outcome.remarks), status)


@router.get("", **_returns(list[ProjectName]))
def list_projects(request: Request) -> Response:
    """Other routes take a project's id, or its name if that is unique."""
    return _json(
        [ProjectName(each.id, each.name, str(each.root)) for each in projects_of(request).all()]
    )


@router.get("/{project}/trajectories", **_returns(list[Trajectory]))
def list_trajectories(
    caller: Caller, status: str = "", tag: str = "", limit: Limit = 20, offset: Offset = 0
) -> Response:
    """The most recently worked first."""
    project = caller.open()
    return _json(api.list_trajectories(project, status=status, tag=tag, limit=limit, offset=offset))


@router.post("/{project}/trajectories", **_returns(Ended, 201))
def start_trajectory(caller: Caller, body: NewTrajectory) -> Response:
    """Start a trajectory, as `trajectory new` does."""
    return _ended(api.new(caller.open(), **body.model_dump()), 201)


@router.get("/{project}/trajectories/{id}", **_returns(Story))
def read_trajectory(caller: Caller, id: str, detail: Detail = "steps") -> Response:
    """By id, unique prefix or issue key."""
    return _json(api.story(caller.open(), id, detail))


@router.get("/{project}/trajectories/{id}/brief", **_returns(Brief))
def read_brief(caller: Caller, id: str) -> Response:
    """What a new session on this trajectory should be told."""
    return _json(Brief(api.brief(caller.open(), id)))


@router.post("/{project}/trajectories/{id}/events", **_returns(list[Event], 201))
def record_events(
    caller: Caller, id: str, events: Annotated[list[NewEvent], Body(max_length=_MOST_EVENTS)]
) -> Response:
    """Record all of these or none, and return them as they were stored."""
    report = Report(caller.open(), id)
    for event in events:
        event.add_to(report)
    return _json(report.record(), 201)


@router.post("/{project}/trajectories/{id}/complete", **_returns(Ended))
def complete_trajectory(caller: Caller, id: str, body: Ending | None = None) -> Response:
    """End a trajectory. It can be sent again."""
    body = body or Ending.model_construct()
    given = body.model_dump(exclude={"write"}, exclude_defaults=True)
    if given and not body.summary.strip():
        raise BadInput("A retrospective needs a summary. Add one.")
    written = Retrospective(**given) if given else None
    return _ended(api.complete(caller.open(), id, retrospective=written, write=body.write))


@router.post("/{project}/lessons", **_returns(Lesson, 201))
def remember(caller: Caller, body: NewLesson) -> Response:
    """Propose a lesson. It becomes active once a person accepts it, or enough work supports it."""
    return _json(api.remember(caller.open(), **body.model_dump(exclude_none=True)), 201)


@router.get("/{project}/lessons", **_returns(list[Lesson]))
def list_lessons(
    caller: Caller, status: str = "active", text: str = "", limit: Limit = 50, offset: Offset = 0
) -> Response:
    """The best first. `status` is active, proposed, retired or all."""
    project = caller.open()
    return _json(api.list_lessons(project, status=status, text=text, limit=limit, offset=offset))


@router.get("/{project}/search", **_returns(Results))
def recall(
    caller: Caller, q: str, type: str = "", file: str = "", since: str = "", limit: Limit = 10
) -> Response:
    """Find past work and lessons by their words or meaning, as `trajectory search` does."""
    project = caller.open()
    start = times.parse(since, project.now()) if since else None
    filters = api.Filters(types=tuple(filter(None, type.split(","))), file=file, since=start)
    return _json(searching.find(project, q, filters, limit))
