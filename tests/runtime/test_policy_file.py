"""The policy as people and Windows save it."""

import pytest

from thalweg.errors import FormatError
from thalweg.runtime.policy import load_policy

POLICY = """protected = ['Brücke\\new', "old\\\\final"]  # not "a\\b"
[budget]
cpu_hours = 3
[[allow]]
action = 'create'
target = 'Variants/*'
"""


def load(folder, text, encoding="utf-8"):
    (folder / "policy.toml").write_bytes(text.encode(encoding))
    return load_policy(folder / "policy.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encoding_line_ends_and_letter_case_change_nothing(tmp_path, encoding):
    typed = POLICY.replace("\n", "\r\n").replace("budget", "Budget").replace("cpu", "CPU")
    policy = load(tmp_path, typed.replace("create", "Create"), encoding)
    assert policy == load(tmp_path, POLICY)
    assert policy.protected == ("Brücke\\new", "old\\final")
    assert (policy.budget.cpu_hours, policy.allow[0].target) == (3, "Variants/*")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\nprotected = ["submitted\\final"]', "line 2: .*single quotes"),
        ('protected = ["bin\\x64"]', "line 1: .*single quotes"),
        ("protected = ['a']\nProtected = []", "given twice"),
        ("protect = ['a']", "no key 'protect' here; choose from .*protected"),
        ("read_only_roots = ['~nobody0/data']", "whole path"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    with pytest.raises(FormatError, match=cause):
        load(tmp_path, text)


def test_a_code_page_is_not_guessed(tmp_path):
    for text in (POLICY, POLICY + " "):  # an even number of bytes could pass for UTF-16
        with pytest.raises(FormatError, match="UTF-8"):
            load(tmp_path, text, "cp1252")


def test_a_policy_that_notepad_renamed_is_not_passed_over(tmp_path):
    (tmp_path / "policy.toml.txt").write_text(POLICY, "utf-8")
    with pytest.raises(FormatError, match=r"must be named policy\.toml"):
        load_policy(tmp_path / "policy.toml")
