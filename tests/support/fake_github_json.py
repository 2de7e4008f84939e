"""The fake's objects as GitHub's OpenAPI description gives them."""

import zlib

EPOCH = "2020-01-01T00:00:00Z"
WEB = "https://github.example.invalid"


def urls(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


class Shapes:
    def __init__(self, github):
        self.github = github

    @property
    def api(self):
        return f"{self.github.api_url}/repos/{self.github.repository}"

    @property
    def web(self):
        return f"{WEB}/{self.github.repository}"

    def _identity(self, number, path):
        return {
            "id": number,
            "node_id": f"N{number}",
            "url": f"{self.api}/{path}",
            "html_url": f"{self.web}/{path}",
        }

    def user(self, login):
        url = f"{self.github.api_url}/users/{login}"
        links = (
            "avatar html events followers following gists organizations received_events repos starred "
            "subscriptions"
        )
        kind = "Bot" if login.endswith("[bot]") else "User"
        identity = {"login": login, "id": zlib.crc32(login.encode()), "node_id": f"U{login}", "url": url}
        return identity | urls(url, links) | {"gravatar_id": "", "type": kind, "site_admin": False}

    def profile(self, login):
        blank = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
        counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
        return self.user(login) | blank | counts | {"created_at": EPOCH, "updated_at": EPOCH}

    def repository(self):
        owner, name = self.github.repository.split("/")
        links = (
            "archive assignees blobs branches collaborators comments commits compare contents "
            "contributors deployments downloads events forks git_commits git_refs git_tags git hooks "
            "issue_comment issue_events issues keys labels languages merges milestones notifications "
            "pulls releases ssh stargazers statuses subscribers subscription tags teams trees clone svn"
        )
        counts = (
            "forks forks_count open_issues open_issues_count size stargazers_count watchers "
            "watchers_count network_count subscribers_count"
        )
        flags = "private fork archived disabled has_downloads has_projects has_wiki has_pages has_discussions"
        return {
            "id": self.github.repository_id,
            "node_id": "R1",
            "name": name,
            "full_name": self.github.repository,
            "url": self.api,
            "html_url": self.web,
            "owner": self.user(owner),
            "default_branch": self.github.default_branch,
            "has_issues": self.github.has_issues,
            **urls(self.api, links),
            **dict.fromkeys(counts.split(), 0),
            **dict.fromkeys(flags.split(), False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), EPOCH),
        }

    def label(self, name):
        unset = {"default": False, "archived_at": None, "archived_by": None}
        return self._identity(zlib.crc32(name.encode()), "labels/x") | self.github.labels[name] | unset

    def milestone(self, number):
        if (stored := self.github.milestones.get(number)) is None:
            return None
        fixed = {"open_issues": 0, "closed_issues": 0, "due_on": None, "closed_at": None}
        dates = {"created_at": EPOCH, "updated_at": EPOCH, "creator": self.user(stored["creator"])}
        return (
            self._identity(number, f"milestones/{number}") | urls(self.api, "labels") | stored | fixed | dates
        )

    def issue(self, item):
        kept = "number title body state state_reason locked comments created_at updated_at closed_at"
        shown = {
            **self._identity(item.number + 500, f"issues/{item.number}"),
            **urls(f"{self.api}/issues/{item.number}", "labels comments events"),
            **{name: getattr(item, name) for name in kept.split()},
            "repository_url": self.api,
            "user": self.user(item.author),
            "labels": [self.label(name) for name in item.labels],
            "assignee": None,
            "assignees": [self.user(login) for login in item.assignees],
            "milestone": self.milestone(item.milestone),
            "author_association": "NONE",
        }
        if item.head:
            shown["pull_request"] = urls(self.web, "diff html patch") | {"url": shown["url"]}
        return shown

    def pull(self, item):
        def side(branch, sha):
            repository = self.repository()
            owner = repository["owner"]
            return {
                "label": f"{owner['login']}:{branch}",
                "ref": branch,
                "sha": sha,
                "repo": repository,
                "user": owner,
            }

        links = "comments commits statuses html issue review_comments review_comment self"
        counts = ("additions", "deletions", "changed_files", "commits", "review_comments")
        return {
            **{name: value for name, value in self.issue(item).items() if name != "pull_request"},
            **urls(
                f"{self.api}/pulls/{item.number}",
                "commits diff issue patch review_comment review_comments statuses",
            ),
            **dict.fromkeys(counts, 0),
            **dict.fromkeys(("merge_commit_sha", "auto_merge", "mergeable", "merged_by")),
            "html_url": f"{self.web}/pull/{item.number}",
            "_links": {name: {"href": self.web} for name in links.split()},
            "head": side(item.head, self.github.tip(item.head) if item.state == "open" else item.closed_sha),
            "base": side(item.base, "0" * 40),
            "merged_at": item.merged_at,
            "merged": bool(item.merged_at),
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def event(self, stored):
        facts = {name: value for name, value in stored.items() if name != "by"}
        unset = dict.fromkeys(("commit_id", "commit_url", "performed_via_github_app"))
        return (
            self._identity(stored["id"], "issues/events") | facts | unset | {"actor": self.user(stored["by"])}
        )

    def comment(self, stored):
        return {
            **self._identity(stored["id"], f"issues/comments/{stored['id']}"),
            **{name: stored[name] for name in ("body", "created_at", "updated_at")},
            "issue_url": f"{self.api}/issues/{stored['number']}",
            "user": self.user(stored["author"]),
            "author_association": "NONE",
        }

    def review(self, stored):
        return {
            **self._identity(stored["id"], "pulls/reviews"),
            "body": stored["body"],
            "state": stored["state"],
            "commit_id": stored["sha"],
            "submitted_at": stored["at"],
            "user": self.user(stored["author"]),
            "author_association": "NONE",
            "pull_request_url": self.api,
            "_links": {name: {"href": self.web} for name in ("html", "pull_request", "self")},
        }

    def review_comment(self, review, path, line, text):
        place = {"path": path, "line": line, "position": 1, "original_position": 1, "diff_hunk": "@@"}
        dates = {"created_at": review["at"], "updated_at": review["at"]}
        parent = {"pull_request_review_id": review["id"], "original_commit_id": review["sha"]}
        return self.review(review) | place | dates | parent | {"body": text}

    def check_run(self, stored):
        output = stored["output"]
        unset = (
            "details_url",
            "conclusion",
            "started_at",
            "completed_at",
            "external_id",
            "check_suite",
            "app",
        )
        return {
            **self._identity(stored["id"], f"check-runs/{stored['id']}"),
            **{name: stored.get(name) for name in (*unset, "name", "head_sha", "status")},
            "pull_requests": [],
            "output": {name: output.get(name) for name in ("title", "summary", "text")}
            | {"annotations_count": len(stored["annotations"]), "annotations_url": self.api},
        }
