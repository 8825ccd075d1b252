import pytest

from tests.runtime.workers import approve, box, chain, gate_with, listed, rights
from thalweg.tools import CATALOGUE, WORKER_TOOLS, files

READER = chain(rights(box("models"), box("reports", "read-write")))


@pytest.fixture
def gate(tmp_path):
    names = ["models/a.txt", "models/deep/b.CSV", "models/.env", "models/.git/config", "other/c.txt"]
    return gate_with(tmp_path / "project", names)


def test_other_doors_do_not_offer_these():
    assert not WORKER_TOOLS.keys() & CATALOGUE.keys()


def test_a_listing_shows_only_what_may_be_read(gate):
    models = gate.workspace.root / "models"
    (models / "out.txt").symlink_to("../other/c.txt")
    (models / "away").symlink_to("../other")
    for arguments in ({}, {"path": "."}, {"path": ""}, {"path": "models/"}):
        assert listed(gate, READER, **arguments) == ["models/a.txt", "models/deep/b.CSV"]
    assert listed(gate, READER, pattern="**/*.csv") == ["models/deep/b.CSV"]
    assert listed(gate, READER, path="reports") == []
    narrow = chain(rights(box("models/deep")), rights(box(".")))
    assert listed(gate, narrow) == listed(gate, narrow, path="models") == ["models/deep/b.CSV"]
    for name in ("other", "absent", "models/away", "models/.git"):
        assert gate.call("list_files", {"path": name}, READER).error_code == "denied"
    assert "no such folder" in gate.call("list_files", {"path": "models/absent"}, READER).message


def test_a_long_listing_comes_in_pages_and_a_huge_one_is_refused(gate, monkeypatch):
    monkeypatch.setattr(files, "PAGE_FILES", 1)
    assert gate.call("list_files", {}, READER).result["next_offset"] == 1
    assert gate.call("list_files", {"offset": 1}, READER).result["next_offset"] is None
    assert listed(gate, READER, offset=1) == ["models/deep/b.CSV"]
    monkeypatch.setattr(files, "MAX_SEARCHED", 3)
    assert gate.call("list_files", {}, READER).error_code == "limit_exceeded"


def test_pages_join_up_to_the_whole_text(gate):
    text, pages, offset = "Q = 12 m³/s\r\n水位 🌊 end", [], 0
    (gate.workspace.root / "models/a.txt").write_bytes(text.encode("utf-8-sig"))
    while offset is not None:
        page = gate.call(
            "read_file", {"path": "models/a.txt", "offset": offset, "max_bytes": 5}, READER
        ).result
        pages, offset = [*pages, page["text"]], page["next_offset"]
    assert "".join(pages) == text and len(pages) > 5


def test_a_refusal_says_what_to_do(gate):
    (gate.workspace.root / "models/result.nc").write_bytes(b"CDF\0")
    assert "not UTF-8 text" in gate.call("read_file", {"path": "models/result.nc"}, READER).message
    assert "only 16 bytes" in gate.call("read_file", {"path": "models/a.txt", "offset": 99}, READER).message
    assert (
        "models (read-only), reports (read-write)"
        in gate.call("read_file", {"path": "a.txt"}, READER).message
    )


def test_writing_asks_as_for_any_agent(gate):
    request = {"path": "reports/new/summary.md", "text": "0.5 m³/s\n" * 1000}
    for action in ("create", "overwrite"):
        assert [each.action for each in approve(gate, gate.call("write_file", request, READER))] == [action]
        assert gate.call("write_file", request, READER).artifacts[0].path == request["path"]
    assert (gate.workspace.root / request["path"]).read_bytes() == request["text"].encode()
