"""Our requests against the vendors' published schemas, which are not part of this project.

GITHUB_OPENAPI  generated/api.github.com.json, from the npm package @octokit/openapi
LINEAR_SDK      the dist folder of the npm package @linear/sdk
"""

import json
import os
import re
from pathlib import Path

import graphql
import jsonschema
import pytest
from graphql.execution.values import get_variable_values

from tests.support.tracker_servers import GitHub, Linear
from trajectories import plugins
from trajectories.model import Issue

# Read on import, before the scratch environment drops them.
OPENAPI, SDK = os.environ.get("GITHUB_OPENAPI"), os.environ.get("LINEAR_SDK")
BUILT_IN = {"String", "Int", "Float", "Boolean", "ID"}


def every_request(repo, server, issue):
    site, tracker = repo.project(server.env).site, plugins.tracker(issue.system)
    tracker.fetch(issue, site)
    for text in ("one", "two"):
        tracker.publish(issue, f"{text}\nmarker", "marker", site)
    return server.requests


@pytest.mark.skipif(not OPENAPI, reason="GITHUB_OPENAPI does not name GitHub's schema")
def test_github_requests_are_in_its_openapi_description(repo):
    api = json.loads(Path(OPENAPI).read_bytes())
    with GitHub() as server:
        requests = every_request(repo, server, Issue(system="github", id="acme/shop#7"))
    used = set()
    for request in requests:
        (operation,) = [
            methods[request.method.lower()]
            for path, methods in api["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), request.path)
        ]
        used.add(operation["operationId"])
        shared = api["components"]["parameters"]
        parameters = operation.get("parameters", [])
        names = {shared.get(p.get("$ref", "").split("/")[-1], p)["name"] for p in parameters}
        assert set(request.query) <= names
        if request.body:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(request.body, schema | {"additionalProperties": False})
    assert len(used) == 5
    schemas = api["components"]["schemas"]
    assert set(server.issue) <= set(schemas["issue"]["properties"])
    assert set(server.comments[0]) <= set(schemas["issue-comment"]["properties"])


def linear_schema(folder):
    """The SDK's declarations are generated from the GraphQL schema, so they lead back to it."""
    text = "\n".join(path.read_text() for path in Path(folder).glob("index-*.d.mts"))
    blocks = re.findall(r"^type (\w+) = (?:[\w &]+ )?\{\n(.*?)^\}", text, re.M | re.S)
    types = {name: re.findall(r"^  (\w+)(\??): (.*);$", body, re.M) for name, body in blocks}
    definitions = {}

    def spelled(declared, optional, kind):
        if wrapped := re.fullmatch(r"(\w+)<(.*)>", declared):
            if wrapped[1] != "Array":
                return spelled(wrapped[2], True, kind)
            name = f"[{spelled(wrapped[2], False, kind)}]"
        else:
            name = re.findall(r"\w+", declared)[-1]
            define(name, kind)
        return name if optional else f"{name}!"

    def listed(fields, kind, owner=None):
        for field, optional, declared in fields:
            arguments = types.get(f"{owner}{field[0].upper()}{field[1:]}Args")
            brackets = f"({' '.join(listed(arguments, 'input'))})" if arguments else ""
            if field != "__typename":
                yield f"{field}{brackets}: {spelled(declared, optional, kind)}"

    def define(name, kind):
        if name not in definitions and name not in BUILT_IN:
            definitions[name] = f"scalar {name}"
            if fields := " ".join(listed(types.get(name, []), kind, name)):
                definitions[name] = f"{kind} {name} {{ {fields} }}"

    define("Query", "type")
    define("Mutation", "type")
    return graphql.build_schema("\n".join(definitions.values()), assume_valid=True)


@pytest.mark.skipif(not SDK, reason="LINEAR_SDK does not name Linear's SDK")
def test_linear_requests_are_valid_in_its_schema(repo):
    schema = linear_schema(SDK)
    assert graphql.validate(schema, graphql.parse('{ issue(id: "A-1") { nonsense } }'))
    with Linear() as server:
        requests = every_request(repo, server, Issue(system="linear", id="ENG-456"))
    assert len({request.body["query"] for request in requests}) == 4
    for request in requests:
        document = graphql.parse(request.body["query"])
        assert graphql.validate(schema, document) == []
        declared = document.definitions[0].variable_definitions
        problems = get_variable_values(schema, declared, request.body["variables"])
        assert type(problems) is not list, problems
