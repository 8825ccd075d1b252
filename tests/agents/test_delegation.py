"""call_worker and create_worker."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.agents.scripts import EVERYWHERE, Script, Team, delegate, write
from thalweg.agents import Limits, WorkerCreationProfile, WorkerRegistry


def create(name="b", **more):
    return "create_worker", {"name": name, "instructions": "Be useful.", **more}


def codes(model):
    return [each.get("error_code") for each in model.results]


def test_the_model_is_the_workers_then_the_callers_then_the_hosts(team):
    team.define("a", may_call=["b", "c"])
    team.define("b", may_call=["c"], model="x:pinned")
    team.define("c", output_schema={"type": "object"})
    hosts, pinned = Script(delegate("b"), "A"), Script(delegate("c"), ("final_result", {"n": 1}), "B")
    result = team.run("a", hosts, models={"x:pinned": pinned})
    assert [each.results[0]["result"] for each in (hosts, pinned)] == [{"output": "B"}, {"output": {"n": 1}}]
    assert (result.output, result.usage.requests, result.usage.tool_calls) == ("A", 5, 2)


def test_only_listed_workers_are_offered_or_called(team):
    team.define("a", may_call=["b", "absent"])
    team.define("b", description="Does b.")
    model = Script([delegate("modeller"), delegate("absent"), delegate("../b")], "Done.")
    team.run("a", model)
    assert codes(model) == ["denied", "config_error", "config_error"]
    assert next(x for x in model.offered if x.name == "call_worker").description.endswith(
        "answer.\n- b: Does b."
    )


def test_depth_and_budget_cover_the_tree_and_outlast_a_resume(team):
    team.define("a", may_call=["a"])
    model = Script(*[delegate("a")] * 3, "2", "1", "0")
    stopped = team.run("a", model, limits=Limits(depth=2, requests=3))
    for result in (stopped, team.resume(stopped, model)):
        assert (result.error.code, result.usage.requests) == ("limit_exceeded", 3)
    assert team.resume(stopped, model, limits=Limits(requests=6)).output == "0"
    assert team.ran() == ["call_worker"] * 2
    for limits in (Limits(tool_calls=1), Limits(tokens=1)):
        assert team.run("a", Script(*[delegate("a")] * 2), limits=limits).error.code == "limit_exceeded"


def test_a_childs_bad_answer_is_its_parents_to_deal_with(team):
    team.define("a", may_call=["b"])
    team.define("b", output_schema={"type": "object"})
    model = Script(delegate("b"), "no", "no", "no", "It failed.")
    assert (team.run("a", model).output, codes(model)) == ("It failed.", ["answer_error"])


@pytest.mark.parametrize("shares", [True, False])
def test_history_is_forwarded_only_where_allowed_and_without_attachments(team, shares):
    team.define("a", may_call=["b"], share_history=shares)
    team.define("b", model="x:b")
    (team.root / "notes.txt").write_text("the pier")
    parent, child = Script(delegate("b", history=True), "A"), Script("B")
    team.run("a", parent, models={"x:b": child}, attachments=["notes.txt"])
    assert codes(parent) == [None if shares else "denied"]
    assert ("Go." in str(child.seen), "the pier" in str(child.seen)) == (shares, False)


def test_attachments_must_pass_the_sandbox_and_both_policies(team, tmp_path):
    inside = [{"name": "m", "path": "m"}]
    team.define("a", may_call=["b"], sandboxes=inside, attachments={"denied_suffixes": [".csv"]})
    team.define("b", model="x:b", attachments={"denied_suffixes": [".log"]})
    (team.root / "m").mkdir()
    names = ["m/a.csv", "m/a.log", "other.txt", "m/a.txt", (tmp_path / "given.txt").as_posix()]
    for name in names:
        (team.root / name).write_text(f"text of {name}")
    calls = [delegate("b", attachments=each) for each in (names[:1], names[1:2], names[2:3], names[3:])]
    parent, child = Script(calls, "A"), Script("B")
    team.run("a", parent, models={"x:b": child}, attachments=names[4:])
    assert codes(parent) == ["denied", "denied", "denied", None]
    assert [f"text of {name}" in str(child.seen) for name in names] == [False, False, False, True, True]


def test_a_created_worker_needs_approval_and_has_the_profiles_rights(team):
    team.define("a", may_call=["*"], tools={"create_worker": "allowed"})
    model = Script(create(), delegate("b"), write("runs/a.txt"), "B", "A")
    paused = team.run("a", model)
    assert paused.status == "needs_approval" and not (team.root / "workers/b.yaml").exists()
    assert team.resume(paused, model, approve=True).output == "A"
    assert team.ran() == ["create_worker", "call_worker"]
    made = WorkerRegistry(team.root / "workers").load("b")
    assert (made.model, made.tools) == (None, WorkerCreationProfile().tools)


def test_a_spec_gives_no_rights_and_replaces_no_locked_worker(team, user_folder):
    (user_folder / "worker-profile.yaml").write_text("model: x:small\nlocked: true")
    team.define("a")
    refused = {
        "config_error": [
            create(default_rule="allowed"),
            create(force=True),
            create("../b"),
            create(model="x:large"),
            create(output_schema="os:getcwd"),
            create(output_schema={"type": "object", "$ref": "elsewhere.json"}),
        ],
        "denied": [create("Modeller"), create("c"), write("workers/c.yaml")],
    }
    model = Script([create("c"), *refused["config_error"], *refused["denied"]], "Done.")
    team.run("a", model, ask=team.allow)
    assert codes(model) == [None, *(code for code, calls in refused.items() for _ in calls)]
    assert WorkerRegistry(team.root / "workers").load("c").model == "x:small"


RULES = ["allowed", "approval-required", "disallowed"]
FILES = ["runs/a/x.txt", "runs/a/x.csv", "runs/b/x.txt"]
OPEN = {"sandboxes": EVERYWHERE, "tools": {"write_file": "allowed"}}
_SANDBOX = st.fixed_dictionaries(
    {
        "name": st.just("only"),
        "path": st.sampled_from([".", "..", "runs", "runs/a", "runs/b"]),
        "mode": st.sampled_from(["read-write", "read-write", "read-only"]),
        "denied_suffixes": st.sampled_from([[], [".csv"]]),
    }
)
POWERS = st.just(OPEN) | st.fixed_dictionaries(
    {
        "sandboxes": st.tuples(_SANDBOX).map(list),
        "tools": st.fixed_dictionaries({"write_file": st.sampled_from(RULES)}),
    }
)


def strictness(powers, file):
    """Worked out apart from the gate, as a place in RULES."""
    (sandbox,) = powers["sandboxes"]
    covers = sandbox["path"] in (".", "..") or file.startswith(sandbox["path"])
    barred = sandbox["mode"] == "read-only" or file.endswith(tuple(sandbox.get("denied_suffixes", ())))
    return RULES.index(powers["tools"]["write_file"]) if covers and not barred else 2


@settings(max_examples=20)
@given(root=POWERS, profile=POWERS, links=st.lists(st.none() | POWERS, min_size=1, max_size=3))
def test_no_chain_of_creation_and_delegation_widens_rights(tmp_path_factory, root, profile, links):
    """A link is a worker's file, or None for one that its parent creates. A person approves everything."""
    team, events = Team(tmp_path_factory.mktemp("chain")), []
    team.define("root", may_call=["*"], **root)
    turns = []
    for number, powers in enumerate(links):
        if powers:
            team.define(f"w{number}", may_call=["*"], **powers)
        turns.append([*([] if powers else [create(f"w{number}")]), delegate(f"w{number}")])
    model = Script(*turns, [write(file) for file in FILES], *["Done."] * (len(links) + 1))
    made = WorkerCreationProfile(may_call=["*"], default_rule="allowed", **profile)
    result = team.run("root", model, profile=made, ask=lambda each: events.append(each) or team.allow(each))
    assert (result.output, len(model.turns)) == ("Done.", 0)
    asked = {each.arguments["path"] for each in events if each.tool == "write_file"}
    for file in FILES:
        rule = RULES[max(strictness(each or profile, file) for each in (root, *links))]
        assert (team.root / file).exists() == (rule != "disallowed")
        assert (file in asked) == (rule == "approval-required")
