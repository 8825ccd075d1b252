import ast
import subprocess
import sys
from pathlib import Path

import pytest

import thalweg
import thalweg.model
from tests.synthetic import flood, slope


def test_the_names_that_type_checkers_see_are_the_ones_that_load():
    imports = [
        node
        for node in ast.walk(ast.parse(Path(thalweg.__file__).read_text("utf-8")))
        if isinstance(node, ast.alias)
    ]
    assert set(thalweg.__all__) == {each.asname for each in imports if each.asname} | set(
        thalweg.model.__all__
    )
    assert all(getattr(thalweg, name) for name in thalweg.__all__)
    assert not hasattr(thalweg, "nonsense")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "thalweg", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and "demo" in done.stdout
    assert not imported & {"h5py", "matplotlib", "numba", "numpy", "pydantic", "rich", "scipy"}


def test_a_result_opens_by_its_kind(tmp_path):
    thalweg.write_ugrid(flood(slope()), tmp_path / "RESULT.NC")
    assert thalweg.open_solution(str(tmp_path / "RESULT.NC")).name == "Slope"
    with pytest.raises(thalweg.FormatError, match=r"depth\.png: a result is"):
        thalweg.open_solution(tmp_path / "depth.png")


def test_srh_2ds_result_finds_its_project_or_is_given_it(data):
    folder = data / "srh" / "tiny-monitor"
    for case in (None, folder / "simple.srhhydro", thalweg.open_case(folder / "simple.srhhydro")):
        assert thalweg.open_solution(folder / "simple_XMDFC.h5", case).mesh.cell_count == 12
