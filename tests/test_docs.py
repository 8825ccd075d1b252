import re
from pathlib import Path

import pytest

from thalweg import ThalwegError, write_project
from thalweg.demo import demo_case

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/running.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    """A page's examples run in turn, in a folder that holds the first hour of the demo's project."""
    write_project(demo_case().with_settings(end_time=3600), tmp_path / "project")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    names = {}
    for example in examples:
        exec(compile(example, page, "exec"), names)
    assert names["solution"].peaks.depth.max() > 1


def test_every_error_code_is_documented():
    page = (ROOT / "docs/running.md").read_text("utf-8")
    for error in (ThalwegError, *(each for each in ThalwegError.__subclasses__() if "code" in vars(each))):
        assert f"| `{error.code}` | `{error.__name__}` |" in page


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
