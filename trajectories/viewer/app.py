"""The web application, and the one boundary where its failures become answers."""

from __future__ import annotations

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from trajectories import __version__, error_log
from trajectories.errors import BadInput, NotFound, TrajectoryError
from trajectories.project import Project
from trajectories.render.html import render
from trajectories.text import one_line, printable
from trajectories.viewer import json_api, pages, story_pages
from trajectories.viewer.guard import BODY_LIMIT, TOO_LARGE, Guard, is_for_api
from trajectories.viewer.projects import Projects, projects_of

_STATUSES = {NotFound: 404, BadInput: 400}


def _explain(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, TrajectoryError):
        return _STATUSES.get(type(error), 503), str(error)
    if isinstance(error, RequestValidationError):
        # Not the input itself, which FastAPI would quote whole.
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        return 422, one_line(f"{where}: {first['msg']}", 300) + ". See /api/openapi.json."
    if isinstance(error, HTTPException):
        return error.status_code, TOO_LARGE if error.status_code == 413 else f"{error.detail}."
    if isinstance(error, UnicodeEncodeError):
        return 400, "The request holds half of a surrogate pair. Send valid Unicode."
    log = error_log.report(projects_of(request).first.home, "serving the viewer", error)
    return 500, f"This is a bug ({type(error).__name__}). Please report it with {log}."


def _answer(request: Request, error: Exception) -> Response:
    status, message = _explain(request, error)
    if status == 304:
        return Response(status_code=status)
    if is_for_api(request) or request.method != "GET":
        return JSONResponse({"error": printable(message)}, status)
    ref = str(request.scope["path"]).removeprefix("/p/").partition("/")[0]
    project = projects_of(request).named(ref)
    home = f"/p/{project.id}" if project else "/"
    return HTMLResponse(render("failure", status=status, message=message, home=home), status)


def create(project: Project, token: str, port: int) -> ASGIApp:
    """It serves every project in the data folder, and opens at this one."""
    app = FastAPI(
        title="trajectory",
        version=__version__,
        summary="Record what an agent does, remember lessons and recall past work.",
        max_body_size=BODY_LIMIT,
        openapi_url="/api/openapi.json",
        # Their pages load scripts from the network.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.projects = Projects(project)
    app.include_router(json_api.router)
    app.include_router(pages.router)
    app.include_router(story_pages.router)
    app.openapi()["components"]["schemas"].update(json_api.SCHEMAS)
    known = (TrajectoryError, RequestValidationError, HTTPException, UnicodeEncodeError)
    for kind in (*known, Exception):
        app.add_exception_handler(kind, _answer)
    return Guard(app, token, port)
