"""The fake's endpoints. Each takes the fake, the request and the parts of the path, and returns JSON."""

import re

from tests.support.fake_github_state import Refusal

ROUTES = []


class Listing:
    """A list to be paged. `shape` turns a stored item into JSON."""

    def __init__(self, items, shape, wrapper=""):
        self.items, self.shape, self.wrapper = list(items), shape, wrapper


def route(method, template, status=200):
    """`template` is the path's name in the OpenAPI description; a relative one is under the repository."""
    full = template if template.startswith("/") else f"/repos/{{owner}}/{{repo}}/{template}".rstrip("/")
    pattern = re.sub(r"{\w+(_number|_id)}", r"(\\d+)", full.replace("{owner}/{repo}", "[^/]+/[^/]+"))

    def register(handler):
        ROUTES.append((method, re.compile(re.sub(r"{\w+}", "([^/]+)", pattern)), full, status, handler))
        return handler

    return register


def invalid(message, code="custom"):
    return Refusal(422, "Validation Failed", errors=[{"resource": "Issue", "code": code, "message": message}])


def _check_sizes(body):
    for name, limit in (("title", 256), ("body", 65_536)):
        if len(body.get(name) or "") > limit:
            raise invalid(f"{name} is too long (maximum is {limit} characters)")


def _issue(github, number):
    issue = github.issues.get(int(number))
    if issue is None:
        raise Refusal(404, "Not Found")
    if issue.fate == "deleted":
        raise Refusal(410, "This issue was deleted")
    if issue.fate == "transferred":
        raise Refusal(
            301, "Moved Permanently", {"Location": f"{github.api_url}/repositories/2/issues/{number}"}
        )
    return issue


def _newest_first(items, query, default):
    updated = query.get("sort") == "updated"
    ordered = (
        sorted(items, key=lambda item: (item if isinstance(item, dict) else vars(item))["updated_at"])
        if updated
        else items
    )
    return ordered[::-1] if query.get("direction", default) == "desc" else ordered


@route("GET", "/user")
def get_user(github, request):
    if request.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return github.shapes.profile(request.login)


@route("POST", "/graphql")
def graphql(github, request):
    if not github.has_graphql:
        raise Refusal(404, "Not Found")
    if "viewer" in request.body["query"]:
        return {"data": {"viewer": {"login": request.login}}}
    issue = github.issues[request.body["variables"]["number"]]
    return {"data": {"repository": {"issue": {"lastEditedAt": issue.edited_at}}}}


@route("GET", "/repositories/2/issues/{issue_number}")
def get_transferred_issue(github, request, number):
    elsewhere = f"{github.api_url}/repos/octocat/elsewhere"
    return github.shapes.issue(github.issues[int(number)]) | {"repository_url": elsewhere}


@route("GET", "")
def get_repository(github, request):
    return github.shapes.repository()


@route("GET", "collaborators/{username}/permission")
def get_permission(github, request, login):
    role = github.roles.get(login, "read")
    coarse = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": coarse, "role_name": role, "user": github.shapes.user(login) | {"role_name": role}}


@route("GET", "issues")
def list_issues(github, request):
    query = request.query
    labels = set(filter(None, query.get("labels", "").split(",")))
    found = [
        issue
        for issue in github.listed().values()
        if query.get("state", "open") in ("all", issue.state)
        and not issue.fate
        and labels <= set(issue.labels)
        and issue.updated_at >= query.get("since", "")
    ]
    return Listing(_newest_first(found, query, "desc"), github.shapes.issue)


@route("POST", "issues", 201)
def create_issue(github, request):
    if not github.has_issues:
        raise Refusal(410, "Issues are disabled for this repo")
    body = request.body
    _check_issue(github, body)
    fields = {"labels": body.get("labels", ()), "milestone": body.get("milestone")}
    return github.shapes.issue(github.open_issue(body["title"], body.get("body"), by=request.login, **fields))


def _check_issue(github, body):
    _check_sizes(body)
    if body.get("milestone") not in (None, *github.milestones):
        raise invalid("no such milestone", "invalid")


@route("GET", "issues/{issue_number}")
def get_issue(github, request, number):
    return github.shapes.issue(_issue(github, number))


@route("PATCH", "issues/{issue_number}")
def update_issue(github, request, number):
    issue, body, by = _issue(github, number), request.body, request.login
    _check_issue(github, body)
    if body.get("state") == "closed":
        github.close(issue.number, body.get("state_reason") or "completed", by=by)
    elif body.get("state") == "open":
        github.reopen(issue.number, by=by)
    github.edit(issue.number, title=body.get("title"), body=body.get("body"), by=by)
    issue.milestone = body.get("milestone", issue.milestone)
    for name in [name for name in issue.labels if name not in body.get("labels", issue.labels)]:
        github.unlabel(issue.number, name, by=by)
    for name in body.get("labels", ()):
        github.label(issue.number, name, by=by)
    return github.shapes.issue(issue)


@route("GET", "issues/{issue_number}/events")
def list_events(github, request, number):
    return Listing(_issue(github, number).events, github.shapes.event)


@route("GET", "issues/events")
def list_all_events(github, request):
    found = [(event, issue) for issue in github.issues.values() if not issue.fate for event in issue.events]
    return Listing(
        sorted(found, key=lambda pair: -pair[0]["id"]),
        lambda pair: github.shapes.event(pair[0]) | {"issue": github.shapes.issue(pair[1])},
    )


@route("POST", "issues/{issue_number}/labels")
def add_labels(github, request, number):
    issue = _issue(github, number)
    for name in request.body["labels"]:
        github.label(issue.number, name, by=request.login)
    return [github.shapes.label(name) for name in issue.labels]


@route("DELETE", "issues/{issue_number}/labels/{name}")
def remove_label(github, request, number, name):
    issue = _issue(github, number)
    if name not in issue.labels:
        raise Refusal(404, "Label does not exist")
    github.unlabel(issue.number, name, by=request.login)
    return [github.shapes.label(name) for name in issue.labels]


@route("GET", "labels")
def list_labels(github, request):
    return Listing(github.labels, github.shapes.label)


@route("POST", "labels", 201)
def create_label(github, request):
    name = request.body["name"]
    if name in github.labels:
        raise invalid("name is taken", "already_exists")
    github.labels[name] = {"description": None, **request.body}
    return github.shapes.label(name)


@route("GET", "issues/comments")
def list_all_comments(github, request):
    since = request.query.get("since", "")
    found = [
        item
        for item in github.comments
        if item["updated_at"] >= since and not github.issues[item["number"]].fate
    ]
    return Listing(_newest_first(found, request.query, "asc"), github.shapes.comment)


@route("GET", "issues/{issue_number}/comments")
def list_comments(github, request, number):
    return Listing(github.comments_on(_issue(github, number).number), github.shapes.comment)


@route("POST", "issues/{issue_number}/comments", 201)
def create_comment(github, request, number):
    issue = _issue(github, number)
    _check_sizes(request.body)
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return github.shapes.comment(github.comment(issue.number, request.body["body"], by=request.login))


@route("DELETE", "issues/comments/{comment_id}", 204)
def delete_comment(github, request, comment_id):
    (comment,) = [item for item in github.comments if item["id"] == int(comment_id)]
    github.comments.remove(comment)
    github.issues[comment["number"]].comments -= 1


@route("GET", "milestones")
def list_milestones(github, request):
    wanted = request.query.get("state", "open")
    found = [number for number, item in github.milestones.items() if wanted in ("all", item["state"])]
    return Listing(found, github.shapes.milestone)


def _check_title_is_free(github, title, number=None):
    if any(item["title"] == title and item["number"] != number for item in github.milestones.values()):
        raise invalid("title is taken", "already_exists")


@route("POST", "milestones", 201)
def create_milestone(github, request):
    _check_title_is_free(github, request.body["title"])
    number = max(github.milestones, default=0) + 1
    defaults = {"number": number, "state": "open", "description": None, "creator": request.login}
    github.milestones[number] = defaults | request.body
    return github.shapes.milestone(number)


@route("PATCH", "milestones/{milestone_number}")
def update_milestone(github, request, number):
    if int(number) not in github.milestones:
        raise Refusal(404, "Not Found")
    _check_title_is_free(github, request.body.get("title"), int(number))
    github.milestones[int(number)].update(request.body)
    return github.shapes.milestone(int(number))


@route("GET", "pulls")
def list_pulls(github, request):
    query, owner = request.query, github.repository.partition("/")[0]
    found = [
        pull
        for pull in github.pulls()
        if query.get("state", "open") in ("all", pull.state)
        and query.get("head") in (None, f"{owner}:{pull.head}")
        and query.get("base") in (None, pull.base)
    ]
    return Listing(_newest_first(found, query, "desc"), github.shapes.pull)


@route("POST", "pulls", 201)
def create_pull(github, request):
    body = request.body
    head, base = body["head"].rpartition(":")[2], body["base"]
    _check_sizes(body)
    if not github.may_create_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    if not github.tip(head) or not github.tip(base):
        raise invalid("no such branch", "invalid")
    if github.origin and github.origin.git("rev-list", "--count", f"{base}..{head}") == "0":
        raise invalid(f"No commits between {base} and {head}")
    if any((pull.head, pull.base, pull.state) == (head, base, "open") for pull in github.pulls()):
        raise invalid(f"A pull request already exists for {head}.")
    return github.shapes.pull(
        github.open_issue(body["title"], body.get("body"), by=request.login, head=head, base=base)
    )


@route("GET", "pulls/{pull_number}")
def get_pull(github, request, number):
    return github.shapes.pull(_issue(github, number))


@route("PATCH", "pulls/{pull_number}")
def update_pull(github, request, number):
    update_issue(github, request, number)
    return get_pull(github, request, number)


@route("GET", "pulls/{pull_number}/reviews")
def list_reviews(github, request, number):
    return Listing(_issue(github, number).reviews, github.shapes.review)


@route("GET", "pulls/{pull_number}/reviews/{review_id}/comments")
def list_review_comments(github, request, number, review_id):
    (review,) = [item for item in _issue(github, number).reviews if item["id"] == int(review_id)]
    return Listing(review["comments"], lambda comment: github.shapes.review_comment(review, *comment))


@route("GET", "pulls/{pull_number}/comments")
def list_all_review_comments(github, request, number):
    found = [
        (review, *comment) for review in _issue(github, number).reviews for comment in review["comments"]
    ]
    return Listing(found, lambda comment: github.shapes.review_comment(*comment))


@route("POST", "check-runs", 201)
def create_check_run(github, request):
    run = {"id": github.new_id(), "status": "queued", "output": {}, "annotations": []}
    shown = _write_check_run(github, request, run)
    github.check_runs.append(run)
    return shown


@route("PATCH", "check-runs/{check_run_id}")
def update_check_run(github, request, run_id):
    (run,) = [run for run in github.check_runs if run["id"] == int(run_id)]
    return _write_check_run(github, request, run)


@route("GET", "check-runs/{check_run_id}")
def get_check_run(github, request, run_id):
    return next(github.shapes.check_run(run) for run in github.check_runs if run["id"] == int(run_id))


@route("GET", "commits/{ref}/check-runs")
def list_check_runs(github, request, sha):
    name = request.query.get("check_name")
    found = [run for run in github.check_runs if run["head_sha"] == sha and name in (None, run["name"])]
    return Listing(found[::-1], github.shapes.check_run, "check_runs")


def _write_check_run(github, request, run):
    """Annotations are appended, as on GitHub."""
    if not request.login.endswith("[bot]"):
        raise Refusal(403, "You must authenticate via a GitHub App.")
    output = request.body.get("output", {})
    annotations = output.get("annotations", [])
    if len(annotations) > 50 or max(len(output.get(name) or "") for name in ("summary", "text")) > 65_535:
        raise invalid("the output is too large")
    run.update(request.body, annotations=run["annotations"] + annotations)
    if run.get("conclusion"):
        run["status"] = "completed"
    return github.shapes.check_run(run)
