import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.support.planning import ARCHITECTURE, FEATURE, PLAN_YAML, Planning, plan_of, plan_yaml, subplan
from tests.support.project import KELIX

BAD = plan_yaml(("cart", subplan("pay", owned_files=["cart.py"])))


@pytest.fixture
def repo(project):
    return Planning.of(project, []).write({ARCHITECTURE: "A cart and a till.\n"})


def test_a_client_submits_a_bad_plan_and_then_a_good_one(repo):
    async def converse():
        server = StdioServerParameters(
            command=KELIX[0], args=[*KELIX[1:], "mcp"], cwd=repo.root, env=dict(os.environ)
        )
        async with Client(server) as client:

            async def call(tool, **arguments):
                return json.loads((await client.call_tool(tool, arguments)).content[0].text)

            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "submit_plan",
                "lint",
                "status",
            }
            refused = await call("submit_plan", plan=BAD)
            (found,) = refused["findings"]
            assert (refused["accepted"], found["rule"]) == (False, "parallel_overlap")
            assert BAD.split("\n")[found["line"] - 1] == "  - cart.py"
            assert not (repo.root / PLAN_YAML).exists()
            assert (await call("status"))["features"] == [{"folder": FEATURE, "stage": "planning"}]

            outside = await client.call_tool("submit_plan", {"plan": BAD, "feature": "/"})
            assert outside.is_error and "outside the repository" in outside.content[0].text

            assert (await call("submit_plan", plan=plan_of(("cart", "pay"))))["accepted"]
            assert [task["status"] for task in (await call("status"))["tasks"]] == ["proposed"] * 2
            assert (await call("lint"))["clean"]
            repo.edit(PLAN_YAML, "Write pay", "Rewrite pay")
            assert [found["rule"] for found in (await call("lint"))["findings"]] == ["stale_derived"]
            assert (await call("submit_plan"))["accepted"]
            assert (await call("lint"))["clean"]

    asyncio.run(converse())


AGENT = """
import asyncio, os, sys
from mcp import Client, StdioServerParameters
async def submit():
    env = dict(os.environ) if sys.argv[2] == "all" else None
    server = StdioServerParameters(command=sys.executable, args=["-m", "kelix_action", "mcp"], env=env)
    async with Client(server) as client:
        result = await client.call_tool("submit_plan", {"plan": open(sys.argv[1]).read()})
        assert result.structured_content["accepted"], result
asyncio.run(submit())
"""


@pytest.mark.slow
@pytest.mark.parametrize("environment", ["all", "none"])
def test_the_planner_may_deliver_through_the_tool(repo, environment):
    script = f"{sys.executable} $SIDE/submit.py $SIDE/plan.yaml {environment}"
    repo.cast(planner=script, submit_py=AGENT, plan_yaml=plan_yaml(["core", "cart"]))
    repo.plan("--feature", FEATURE)
    assert (list(repo.tasks()), repo.roles(), repo.findings()) == (["SHOP-1", "SHOP-2"], ["planner"], [])
    repo.plan("--changes", "Nothing that the plan lacks.")
    assert (len(repo.roles()), repo.stage()) == (2, "implementing")
