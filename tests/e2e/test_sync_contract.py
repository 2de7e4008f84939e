"""Every request that a sync sends, and every reply of the fake, agrees with GitHub's OpenAPI description."""

import json

import pytest
from jsonschema import Draft202012Validator

from kelix_action.github.client import GitHubError
from tests.e2e import rig
from tests.support.fake_github_api import ROUTES
from tests.support.loop import task
from tests.support.mirrored import BACKLOG, PERSONAL_TOKEN, READY, ROADMAP, TWO_REQUIREMENTS, Mirrored

pytestmark = pytest.mark.e2e

NOT_DESCRIBED = ("/graphql", "/repositories/2/issues/{issue_number}")


def as_json_schema(node):
    if isinstance(node, list):
        return [as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {"anyOf" if name == "oneOf" else name: as_json_schema(value) for name, value in node.items()}
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") is True else schema


class Description:
    def __init__(self):
        self.api = as_json_schema(json.loads(rig.require(rig.OPENAPI).read_text()))

    def faults(self, request):
        operation = self.api["paths"][request.template][request.method.lower()]
        parameters = {item["name"]: item for item in map(self._follow, operation.get("parameters", []))}
        for name, value in request.query.items():
            if name not in parameters:
                yield f"unknown parameter {name}"
            else:
                yield from self._errors(int(value) if value.isdigit() else value, parameters[name])
        if request.body is not None:
            content = operation["requestBody"]["content"]["application/json"]
            known = content["schema"].get("properties", request.body)
            yield from (f"unknown field {name}" for name in request.body if name not in known)
            yield from self._errors(request.body, content)
        reply = self._follow(operation["responses"][str(request.status)])
        if request.status != 204:
            yield from self._errors(request.reply, reply["content"]["application/json"])

    def _follow(self, node):
        for part in node["$ref"].split("/")[1:] if "$ref" in node else []:
            node = self.api[part] if part == "components" else node[part]
        return node

    def _errors(self, value, holder):
        validator = Draft202012Validator({**holder["schema"], "components": self.api["components"]})
        for error in validator.iter_errors(value):
            yield f"{error.json_path}: {[inner.message[-200:] for inner in error.context] or error.message}"


def use_every_endpoint(github, project, monkeypatch):
    tasks = [task("T1", fields="req: REQ-A"), task("T2", status="proposed", fields="deps: T1 | req: REQ-B")]
    repo = Mirrored.to(github, project, tasks, files={ROADMAP: TWO_REQUIREMENTS})
    steps = []

    def sync():
        repo.sync()
        steps.extend(github.requests)

    def label_meanwhile(request):
        if request.method == "PATCH":
            github.before_request = None
            github.label(1, "bug")

    sync()
    repo.run()
    github.before_request = label_meanwhile
    sync()
    (pull,) = github.pulls()
    github.review(pull.number, "Rename it.", comments=[("T1.txt", 1, "Here.")])
    github.review(pull.number, "And this.")
    for _ in range(2):
        github.open_issue("Add c.txt", "Create c.txt.", by="triager", labels=[READY])
    github.open_issue("Add a.txt", "Create a.txt.", by="outsider", labels=[READY])
    github.open_issue("Add b.txt", "Create b.txt.", labels=[READY])
    github.open_issue("A copy", "<!-- kelix:task id=T1 -->", by="outsider")
    github.close(2, "not_planned")
    monkeypatch.setenv("GITHUB_TOKEN", PERSONAL_TOKEN)
    sync()
    github.merge(pull.number)
    repo.pull().publish({BACKLOG: repo.read(BACKLOG) + task("T3")})
    sync()

    github.requests.clear()
    client, output = github.client(), {"title": "Lint", "summary": "Clean."}
    client.send("DELETE", f"issues/comments/{github.comments[0]['id']}")
    run = client.send("POST", "check-runs", {"name": "kelix", "head_sha": "a" * 40, "output": output})
    client.send("PATCH", f"check-runs/{run['id']}", {"conclusion": "success"})
    client.get(f"check-runs/{run['id']}")
    client.get(f"commits/{'a' * 40}/check-runs")
    return steps + github.requests


def test_the_fake_and_the_client_keep_githubs_contract(github, project, monkeypatch):
    description = Description()
    requests = [item for item in use_every_endpoint(github, project, monkeypatch) if item.status < 300]
    described = [item for item in requests if item.template not in NOT_DESCRIBED]

    assert {
        (item.method, item.template, fault) for item in described for fault in description.faults(item)
    } == set()
    routes = {(method, template) for method, _, template, _, _ in ROUTES if template not in NOT_DESCRIBED}
    assert {(item.method, item.template) for item in described} == routes

    created = next(item for item in described if item.method == "POST" and item.template.endswith("/issues"))
    del created.body["title"], created.reply["number"]
    assert len(list(description.faults(created))) == 2


def test_the_fakes_refusals_keep_it_too(github):
    client = github.client()
    github.open_issue("Deleted").fate = "deleted"
    github.open_issue("Locked", locked=True)
    github.may_create_pulls = False
    client.send("POST", "labels", {"name": "taken"})
    client.send("POST", "milestones", {"title": "taken"})
    github.requests.clear()
    for method, path, body in [
        ("GET", "issues/1", None),
        ("GET", "issues/9", None),
        ("GET", "/user", None),
        ("PATCH", "issues/2", {"milestone": 9}),
        ("DELETE", "issues/2/labels/absent", None),
        ("POST", "issues/2/comments", {"body": "Hello."}),
        ("POST", "labels", {"name": "taken"}),
        ("POST", "milestones", {"title": "taken"}),
        ("POST", "pulls", {"title": "Work", "head": "kelix/work", "base": "main"}),
    ]:
        with pytest.raises(GitHubError):
            client.send(method, path, body)

    description = Description()
    assert {(item.path, fault) for item in github.requests for fault in description.faults(item)} == set()
