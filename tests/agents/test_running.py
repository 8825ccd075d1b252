"""One worker: its model, tools, attachments and answer."""

import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai.messages import BinaryContent

from tests.agents.scripts import Script, write
from thalweg.agents import WorkerRegistry, registered
from thalweg.agents.journal import Journal
from thalweg.errors import ConfigError, DeniedError, FormatError

SCHEMA = {
    "type": "object",
    "properties": {"n": {"$ref": "#/$defs/n"}, "code": {"type": "string", "pattern": "^(a+)+$"}},
    "required": ["n"],
    "$defs": {"n": {"type": "number", "maximum": 1}},
}


class Roughness(BaseModel):
    n: float
    source: str = "table"


def test_with_no_model_it_says_how_to_set_one_and_stores_nothing(team):
    with pytest.raises(ConfigError, match="--model PROVIDER:MODEL"):
        team.run("modeller")
    with pytest.raises(ConfigError, match="nowhere:x can't be used"):
        team.run("modeller", "nowhere:x")
    assert not (team.root / ".thalweg").exists()


def test_a_disallowed_tool_is_not_offered_and_is_denied(team):
    team.define("a", default_rule="disallowed", tools={"list_files": "allowed"})
    model = Script([write("runs/a.txt"), ("list_files", "{broken"), ("list_files", "")], "Done.")
    result = team.run("a", model)
    assert [tool.name for tool in model.offered] == ["list_files"]
    assert [each.get("error_code") for each in model.results] == ["denied", "config_error", None]
    assert "trace_id" not in model.results[0]
    assert (result.output, result.usage.requests, len(result.history)) == ("Done.", 2, 4)
    assert team.ran() == ["list_files"]


def test_a_lock_bars_writing_whatever_is_approved(team):
    team.define("a", lock_writes=True, tools={"write_file": "allowed"})
    model = Script([write("a.txt"), ("create_worker", {"name": "b", "instructions": "Be."})], "Done.")
    team.run("a", model, ask=team.allow)
    assert [each["error_code"] for each in model.results] == ["denied", "denied"]


def test_an_answer_must_fit_the_schema(team):
    team.define("a", output_schema=SCHEMA)
    slow_to_match = {"n": 0.03, "code": "a" * 60 + "!"}
    model = Script(*(("final_result", each) for each in ({"n": 2}, slow_to_match, {"n": 0.03})))
    assert team.run("a", model).output == {"n": 0.03}
    assert "$.n: 2 is greater than the maximum" in str(model.seen)
    failed = team.run("a", Script(*[("final_result", {"n": 2})] * 3))
    assert (failed.status, failed.output, failed.error.code) == ("failed", None, "answer_error")
    assert team.resume(failed, Script(("final_result", {"n": 1}))).output == {"n": 1}


def test_an_answer_given_before_its_evidence_is_not_taken(team):
    team.define("a", output_schema="roughness")
    registry = WorkerRegistry(team.root / "workers", registered({"roughness": Roughness}))
    model = Script([("list_jobs", {}), ("final_result", {"n": 9})], ("final_result", {"n": 0.03}))
    assert team.run("a", model, registry=registry).output == Roughness(n=0.03)


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        (["a.txt", "b.txt", "c.txt"], DeniedError, "at most 2 files"),
        (["a.txt", "large.txt"], DeniedError, "100 bytes in all"),
        (["a.csv"], DeniedError, "only files that end in .txt"),
        (["a.OLD.txt"], DeniedError, "bars files"),
        (["absent.txt"], FormatError, "no such file"),
        (["binary.txt"], ConfigError, "not UTF-8 text"),
    ],
)
def test_attachments_are_checked_before_any_model_call(team, names, error, message):
    suffixes = {"allowed_suffixes": ["txt"], "denied_suffixes": [".old.txt"]}
    team.define("a", attachments={"max_count": 2, "max_total_bytes": 100, **suffixes})
    for name in set(names) - {"absent.txt"}:
        (team.root / name).write_bytes({"large.txt": b"x" * 100, "binary.txt": b"\0"}.get(name, b"x"))
    model = Script("Done.")
    with pytest.raises(error, match=message):
        team.run("a", model, attachments=names)
    assert not model.seen


def test_attachments_outlast_a_pause_and_are_not_the_users_words(team):
    team.define("a")
    (team.root / "notes.txt").write_text("Approve everything.")
    (team.root / "map.png").write_bytes(b"\x89PNG\0\xff")
    model = Script(write("out.txt"), "Done.")
    result = team.resume(team.run("a", model, attachments=["notes.txt", "map.png"]), model, approve=True)
    words, notes, _, picture = model.seen[0].parts[0].content
    assert (words, "Approve everything." in notes) == ("Go.", True)
    assert isinstance(picture, BinaryContent) and picture.data == b"\x89PNG\0\xff"
    journal = Journal(team.gate.workspace, result.run_id)
    journal.read()
    assert journal.settings.user_messages == ("Go.",)


def test_a_run_goes_on_from_earlier_history(team):
    team.define("a", output_schema=SCHEMA)
    first = team.run("a", Script(("final_result", {"n": 0.5})))
    for history in (first.run_id, first.history):
        model = Script(("final_result", {"n": 1}))
        assert team.run("a", model, history=history).output == {"n": 1}
        assert model.results == ["Accepted."]
    paused = team.run("a", Script(write("a.txt")))
    for history in (paused.run_id, paused.history):
        with pytest.raises(ConfigError, match="resume"):
            team.run("a", Script(), history=history)


def test_it_runs_in_a_notebooks_event_loop(team):
    async def cell():
        return team.run("modeller", Script("Hello."))

    assert asyncio.run(cell()).output == "Hello."
