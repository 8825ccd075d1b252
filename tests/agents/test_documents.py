import json

import pytest

from thalweg.agents import WorkerDefinition, WorkerRegistry
from thalweg.errors import FormatError

TYPED = """\
instructions: |
  Check the Rhône.
sandboxes:
  - {name: models, path: 'models\\2024', allowed_suffixes: [CSV], max_file_bytes: 1_000}
tools:
  read_file: allowed
locked: true
"""

DATA = {
    "instructions": "Check the Rhône.\n",
    "sandboxes": [
        {"name": "models", "path": "models/2024", "allowed_suffixes": [".csv"], "max_file_bytes": 1000}
    ],
    "tools": {"read_file": "allowed"},
    "locked": True,
}

SAID = "instructions: Check.\n"

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))


def load(folder, text, file="checker.yaml"):
    (folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
    return WorkerRegistry(folder).load("checker")


def with_schema(**schema):
    return SAID + "output_schema: " + json.dumps({"type": "object", **schema})


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("checker.yaml", TYPED),
        ("Checker.YML", "\ufeff" + TYPED.replace("\n", "\r\n")),
        ("checker.yaml", f"# Ours\n---\n\nname: Checker\nmodel:\n{TYPED.replace('true', 'True')}\n\n"),
        ("checker.yaml", TYPED.replace("- {name: models,", "models: {")),
        ("checker.yaml", TYPED.replace("1_000", "1e3, mode: Read_Only").replace(": allowed", ": Allowed")),
        ("checker.json", "\ufeff" + json.dumps(DATA, indent="\t").replace("\n", "\r\n")),
    ],
)
def test_every_spelling_gives_the_same_worker(tmp_path, file, text):
    assert load(tmp_path, text, file) == WorkerDefinition(name="checker", **DATA)


FAULTS = {
    "tab": (SAID + "tools:\n\tread_file: allowed", "line 3: YAML takes no tabs"),
    "repeat": (SAID + "locked: true\nlocked: false", "line 3: the key 'locked' is given twice"),
    "unknown key": (SAID + "lockd: true", "line 2: lockd: there is no such key; choose from .*locked"),
    "rule": (SAID + "tools:\n  read_file: ask", "line 3: tools.read_file: .*'approval-required'"),
    "tool": (SAID + "tools: {writefile: disallowed}", "no tool 'writefile'; choose from .*write_file"),
    "backslash": (SAID + 'description: "C:\\models"', "line 2: .*single quotes"),
    "colon": ("instructions: Do this: check", "line 1: .*holds a colon"),
    "empty": ("", "expected keys"),
    "name": (SAID + "name: other", "differs from the file's name"),
    "twin sandboxes": (
        SAID + "sandboxes: [{name: a, path: x}, {name: a, path: y}]",
        "line 2: sandboxes: two sandboxes are named 'a'",
    ),
    "version": (SAID + "version: 2", "line 2: version"),
    "encoding": ((SAID + "description: Rhône").encode("cp1252"), "line 2: this is not UTF-8"),
    "python": ("instructions: !!python/name:os.getcwd", "line 1: tags such as"),
    "import": (SAID + "output_schema: os:getcwd", "no schema is registered as 'os:getcwd'"),
    "aliases": (BOMB, "at most 20,000 values"),
    "own alias": ("a: &a [*a]", "nested at most 32"),
    "deep": ("a: " + "[" * 600 + "]" * 600, "at most 32 deep"),
    "large": ("#" * 250_001, "at most 250,000 bytes"),
    "remote": (with_schema(properties={"a": {"$ref": "elsewhere.json"}}), "nothing is fetched"),
    "recursive": (with_schema(properties={"a": {"$ref": "#"}}), "refers to itself"),
    "bad schema": (with_schema(required="a"), r"output_schema: \$.required"),
    "no object": (with_schema(type="array"), "type: object"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named_with_its_file(tmp_path, text, message):
    with pytest.raises(FormatError, match=f"checker.yaml.*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize("text", ['{"locked": true,\n"locked": false}', '{"locked": true,\n}'])
def test_a_fault_in_json_has_its_line(tmp_path, text):
    with pytest.raises(FormatError, match=r"checker.json, line [12]"):
        load(tmp_path, text, "checker.json")


def test_json_may_escape_any_character(tmp_path):
    assert (
        load(tmp_path, json.dumps({"instructions": "\U0001f30a"}), "checker.json").instructions
        == "\U0001f30a"
    )


def test_json_keys_that_differ_beyond_ascii_are_not_repeats(tmp_path):
    schema = {"type": "object", "properties": {"Rhône": {}, "Rhéne": {}, "\U0001f30a\x7f\u2028": {}}}
    text = json.dumps({"instructions": "Go.", "output_schema": schema}, ensure_ascii=False, indent="\t")
    assert load(tmp_path, text, "checker.json").output_schema == schema
    with pytest.raises(FormatError, match="line 7: the key 'Rhône' is given twice"):
        load(tmp_path, text.replace("Rhéne", "Rh\\u00f4ne"), "checker.json")
