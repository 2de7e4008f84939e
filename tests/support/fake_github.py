"""One stateful fake GitHub: on `responses` in this process, and over loopback for other processes.

The `github` fixture sets GITHUB_TOKEN, GITHUB_REPOSITORY and GITHUB_API_URL, and makes waiting instant.
Set `github.origin = project.add_origin()` for pull requests, and call `github.serve()` before starting a
process. What people can do is in `fake_github_state.py`.
"""

import copy
import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest

from tests.support.fake_github_api import ROUTES, Listing
from tests.support.fake_github_json import Shapes
from tests.support.fake_github_state import BOT, Refusal, State

TOKEN = "made-up-installation-token"
# Made-up tokens, and whose they are.
TOKENS = {TOKEN: BOT, "made-up-app-token": "our-app[bot]", "made-up-personal-token": "octocat"}
PREFIX = "/api/v3"


class Died(BaseException):
    """Stands for the process being killed: nothing catches it."""


@dataclass
class Request:
    method: str
    path: str  # without the API's prefix
    query: dict
    body: object
    login: str | None
    template: str = ""  # the path's name in the OpenAPI description
    status: int = 0
    reply: object = None

    @property
    def is_write(self):
        return self.method != "GET" and self.path != "/graphql"


@dataclass
class Fault:
    method: str
    pattern: str
    times: int
    refusal: Refusal
    stored: bool


class FakeGitHub(State):
    def __init__(self):
        super().__init__()
        self.repository = "octocat/hello-world"
        self.repository_id = 1
        self.has_issues = self.has_graphql = self.may_create_pulls = True
        self.read_only = False  # as a fork's token is
        self.shapes = Shapes(self)
        self.requests = []
        self.before_request = None  # called with each Request, to act as a person meanwhile
        self.die_after = None  # raise Died once this many more requests have been handled
        self._faults = []
        self._stale, self._stale_lists = None, 0
        self.set_quota(1_000_000)
        self._lock = threading.RLock()
        # The port is ours from the start, so that no request can reach anyone else.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self), bind_and_activate=False)
        self._server.server_bind()
        self._serving = False
        self.api_url = f"http://127.0.0.1:{self._server.server_address[1]}{PREFIX}"

    @property
    def environment(self):
        return {"GITHUB_TOKEN": TOKEN, "GITHUB_REPOSITORY": self.repository, "GITHUB_API_URL": self.api_url}

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    @property
    def reads(self):
        return [request for request in self.requests if not request.is_write]

    def client(self, token=TOKEN):
        from kelix_action.github.client import Client

        return Client(token, self.repository, self.api_url)

    def fail(
        self, method, pattern, status=502, message="Server Error", *, stored=False, times=1, headers=None
    ):
        """Refuse the next matching requests; `stored` carries them out first. Status 0 is no answer."""
        self._faults.append(Fault(method, pattern, times, Refusal(status, message, headers), stored))

    def recover(self):
        self._faults, self._stale_lists, self.die_after, self.before_request = [], 0, None, None
        self.set_quota(1_000_000)

    def go_stale(self, lists=1):
        """The next `lists` requests for the list of issues see it as it is now."""
        self._stale, self._stale_lists = copy.deepcopy(self.issues), lists

    def listed(self):
        self._stale_lists -= 1
        return self._stale if self._stale_lists >= 0 else self.issues

    def set_quota(self, limit, seconds=3600):
        self._limit, self._used, self._reset = limit, 0, int(self.clock.now() + seconds)

    def serve(self):
        if not self._serving:
            self._serving = True
            self._server.server_activate()
            threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def shut_down(self):
        if self._serving:
            self._server.shutdown()
        self._server.server_close()

    def handle(self, method, url, headers, data):
        """Status, headers and body."""
        parts = urlsplit(url)
        path = parts.path.removeprefix(PREFIX).replace("/api/graphql", "/graphql")
        login = TOKENS.get(headers.get("Authorization", "").rpartition(" ")[2])
        request = Request(method, path, dict(parse_qsl(parts.query)), json.loads(data or "null"), login)
        with self._lock:
            if self.before_request:
                self.before_request(request)
            self.requests.append(request)
            try:
                request.status, request.reply, extra = self._answer(request)
            except Refusal as refusal:
                request.status, request.reply, extra = refusal.status, refusal.body, refusal.headers
            if self.die_after is not None:
                self.die_after -= 1
                if self.die_after <= 0:
                    self.die_after = None
                    raise Died
            quota = {
                "limit": self._limit,
                "remaining": max(0, self._limit - self._used),
                "reset": self._reset,
            }
            shown = {f"x-ratelimit-{name}": str(value) for name, value in quota.items()}
            return request.status, shown | extra, "" if request.status == 204 else json.dumps(request.reply)

    def _answer(self, request):
        if request.login is None:
            raise Refusal(401, "Bad credentials")
        if self.clock.now() >= self._reset:
            self.set_quota(self._limit)
        self._used += 1
        if self._used > self._limit:
            raise Refusal(403, "API rate limit exceeded for installation.")
        for fault in self._faults:
            if fault.times and fault.method == request.method and re.search(fault.pattern, request.path):
                fault.times -= 1
                if fault.stored:
                    self._dispatch(request)
                raise fault.refusal
        return self._dispatch(request)

    def _dispatch(self, request):
        is_ours = f"{request.path}/".startswith(f"/repos/{self.repository}/") or "/repos/" not in request.path
        if request.is_write and self.read_only:
            raise Refusal(403, "Resource not accessible by integration")
        for method, pattern, template, status, handler in ROUTES:
            if is_ours and method == request.method and (match := pattern.fullmatch(request.path)):
                request.template = template
                reply = handler(self, request, *map(unquote, match.groups()))
                return (
                    (status, *self._page(request, reply))
                    if isinstance(reply, Listing)
                    else (status, reply, {})
                )
        raise Refusal(404, "Not Found")

    def _page(self, request, listing):
        """Only the cursor in `Link` leads on: GitHub refuses hand-built page numbers on long lists."""
        if "page" in request.query:
            raise Refusal(422, "Pagination with the page parameter is not supported for large datasets")
        start = int(request.query.get("after", 0))
        end = start + min(100, int(request.query.get("per_page", 30)))
        page = [listing.shape(item) for item in listing.items[start:end]]
        following = f"{self.api_url}{request.path}?{urlencode(request.query | {'after': end})}"
        headers = {"Link": f'<{following}>; rel="next"'} if end < len(listing.items) else {}
        return {
            "total_count": len(listing.items),
            listing.wrapper: page,
        } if listing.wrapper else page, headers


def _handler(github):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, text = github.handle(self.command, self.path, self.headers, data)
            if status == 0:
                self.close_connection = True
                return
            self.send_response(status)
            for name, value in {
                **headers,
                "Content-Type": "application/json",
                "Content-Length": len(text),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

        def log_message(self, *args):
            pass

    return Handler


def intercept(github):
    """A context in which `requests` reaches the fake and nothing else."""
    import requests
    import responses

    def answer(request):
        # `responses` would keep every call, which long tests cannot afford.
        mock.calls.reset()
        status, headers, text = github.handle(request.method, request.url, request.headers, request.body)
        if status == 0:
            raise requests.ConnectionError("the connection was reset")
        return status, headers, text

    mock = responses.RequestsMock(assert_all_requests_are_fired=False)
    address = re.compile(re.escape(github.api_url.removesuffix(PREFIX)) + "/")
    for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
        mock.add_callback(method, address, answer, content_type="application/json")
    return mock


@pytest.fixture
def github(clean_environment, monkeypatch):
    fake = FakeGitHub()
    monkeypatch.setattr("kelix_action.github.limits.clock", fake.clock)
    for name, value in fake.environment.items():
        monkeypatch.setenv(name, value)
    with intercept(fake):
        yield fake
    fake.shut_down()
