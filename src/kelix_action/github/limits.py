"""GitHub's rate limits: how fast to write, how long to wait when refused, and when to stop."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Mapping
from urllib.parse import urlsplit

SECONDS_BETWEEN_WRITES = 1.0
CREATES_PER_HOUR = 500
# A job that waits longer than this in all costs more runner minutes than the next sync would.
PATIENCE_SECONDS = 240
RESERVED_REQUESTS = 50


class Clock:
    now = staticmethod(time.time)
    sleep = staticmethod(time.sleep)


clock = Clock()


def is_hosted(api_url: str) -> bool:
    """Enterprise Server has its rate limits off by default, and says so when it refuses."""
    host = urlsplit(api_url).hostname or ""
    return host == "api.github.com" or host.endswith(".ghe.com")


class Limits:
    """One token's quota. `paced` keeps within the secondary limits, which no header shows."""

    def __init__(self, paced: bool) -> None:
        self.paced = paced
        self.remaining: int | None = None
        self.reset = 0.0
        self._reserve = 0
        self._waited = 0.0
        self._last_write = 0.0
        self._creates: deque[float] = deque()

    @property
    def low(self) -> bool:
        """Whether to leave what remains for the dashboard, and for other jobs with the same quota."""
        now = clock.now()
        while self._creates and self._creates[0] < now - 3600:
            self._creates.popleft()
        if self.paced and len(self._creates) >= CREATES_PER_HOUR - RESERVED_REQUESTS:
            self.reset = self._creates[0] + 3600
            return True
        return self.remaining is not None and self.remaining <= self._reserve and self.reset > now + 60

    def wait_to_write(self) -> None:
        if self.paced and (wait := self._last_write + SECONDS_BETWEEN_WRITES - clock.now()) > 0:
            clock.sleep(wait)

    def wrote(self, method: str) -> None:
        self._last_write = clock.now()
        if method == "POST":
            self._creates.append(self._last_write)

    def observe(self, headers: Mapping[str, str]) -> None:
        if "x-ratelimit-remaining" in headers and headers.get("x-ratelimit-resource", "core") == "core":
            self.remaining = int(float(headers["x-ratelimit-remaining"]))
            self.reset = float(headers.get("x-ratelimit-reset", 0))
            self._reserve = min(RESERVED_REQUESTS, int(float(headers.get("x-ratelimit-limit", 0))) // 20)

    def wait_out(self, headers: Mapping[str, str], refusals: int) -> bool:
        """Wait as a refusal asks, unless that would take too long."""
        if headers.get("retry-after", "").isdigit():
            wait = float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            wait = float(headers.get("x-ratelimit-reset", 0)) - clock.now() + 1
        else:
            wait = 60.0 * 2**refusals
        wait = max(wait, 1.0)
        self.reset = clock.now() + wait
        if self._waited + wait > PATIENCE_SECONDS:
            return False
        self._waited += wait
        self.paced = self.paced or headers.get("x-ratelimit-remaining") != "0"
        clock.sleep(wait)
        return True

    def resumes_at(self) -> str:
        return time.strftime("%H:%M UTC", time.gmtime(self.reset + 59))


def is_limit(status: int, headers: Mapping[str, str], message: str) -> bool:
    said = any(words in message.lower() for words in ("rate limit", "abuse", "submitted too quickly"))
    shown = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    return status == 429 or (status == 403 and shown) or (status in (403, 422) and said)
