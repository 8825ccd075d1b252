"""The study of docs/studies.md, by an agent that has only a terrain and the MCP server."""

import csv
import io
import json
import tomllib

import anyio
import pytest
from jsonschema import validate
from mcp import Client

from tests.cases.crossing import write_example
from thalweg.interfaces.mcp import create_server
from thalweg.tools import open_gate

PATHS = ("terrain", "case", "result", "path")


class Newcomer:
    """Sends only what a tool's definition allows, and only paths that a reply has given."""

    def __init__(self, client, tools):
        self.client, self.schemas, self.replies = client, {each.name: each.input_schema for each in tools}, ""

    async def call(self, tool, **request):
        validate(request, self.schemas[tool])
        assert all(json.dumps(request[key]) in self.replies for key in PATHS if key in request)
        text = (await self.client.call_tool(tool, request)).content[0].text
        self.replies += text
        reply = json.loads(text)
        if reply["status"] in ("pending", "running"):
            return await self.call("wait_for_job", job_id=reply["job_id"])
        assert reply["status"] == "succeeded", reply["message"]
        return reply

    async def table(self, outcome, name):
        [path] = (each["path"] for each in outcome["artifacts"] if each["path"].endswith(f"/{name}.csv"))
        text, offset = "", 0
        while offset is not None:
            page = (await self.call("read_file", path=path, offset=offset))["result"]
            text, offset = text + page["text"], page["next_offset"]
        return list(csv.DictReader(io.StringIO(text)))


async def do_the_study(agent, brief):
    [terrain] = (await agent.call("find_files"))["result"]["files"]
    new = await agent.call("new_model", terrain=terrain["path"], cell_size="10 m", n=0.045, flow="20 m3/s")
    model = (await agent.call("inspect_project", case=new["result"]["case"]))["result"]
    inlet, exit = model["boundaries"]
    assert [x for each in (inlet, exit) for x, _ in each["ends"]] == [0, 0, 1200, 1200]

    for edit in (edit for each in brief["scenario"] for edit in each.get("edit", ())):
        [kind] = (await agent.call("describe_edits", kind=edit["kind"]))["result"]["kinds"]
        assert all(f'"{name}"' in json.dumps(kind["fields"]) for name in edit.keys() - {"kind"})
    floods = [
        {"name": each["name"], "edit": [each["edit"][0] | {"boundary": inlet["name"]}]}
        for each in brief["event"]
    ]
    additions = {"add_scenarios": brief["scenario"], "add_events": floods}
    edited = await agent.call("edit_project", case=new["result"]["case"], **additions)
    study = await agent.call("run_study", case=edited["result"]["case"], spacing="100 m")
    result = study["result"]
    runs = {(each["scenario"], each["event"]): each for each in result["runs"]}
    assert result["sound"] and len(runs) == 12 and "report" in {each["kind"] for each in study["artifacts"]}

    rises = [each["largest_rise"]["value"] for each in result["comparisons"] if each["event"] == "100-year"]
    assert [each["value"] for each in rises] == pytest.approx([1.4, 0.5], abs=0.06)
    assert result["overtopping"][0]["inflow"]["value"] == pytest.approx(70, abs=2)
    assert not any("bridge" in each for each in result["warnings"])  # its road stays dry
    wholes = [row for row in await agent.table(study, "sections") if row["Part"] == "whole"]
    assert [float(row["Flow (m3/s)"]) for row in wholes] == pytest.approx(
        [runs[row["Scenario"], row["Event"]]["inflow"]["value"] for row in wholes], rel=1e-3
    )
    assert len(wholes) > 100

    scour = await agent.call("estimate_scour", result=runs["bridge", "100-year"]["result"], d50="2 mm")
    assert scour["result"]["reliable"] and 1 < scour["metrics"]["max_scour"]["value"] < 4


@pytest.mark.slow
def test_a_new_agent_takes_the_crossing_from_terrain_to_report(tmp_path):
    write_example(tmp_path)
    brief = tomllib.loads((tmp_path / "crossing.toml").read_text())
    (tmp_path / "crossing.toml").unlink()
    gate = open_gate(tmp_path)

    async def session():
        async with Client(create_server(gate)) as client:
            await do_the_study(Newcomer(client, (await client.list_tools()).tools), brief)

    try:
        anyio.run(session)
    finally:
        gate.jobs.runners.dismiss()
