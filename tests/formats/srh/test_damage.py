"""However a file is damaged, it either gives sound numbers or one of our own errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.srh.projects import FILES, build
from tests.formats.srh.test_results import pond, write_srhc
from thalweg.errors import ThalwegError
from thalweg.formats.srh import read_case, read_solution, write_xmdfc

pytestmark = pytest.mark.filterwarnings("error")

SCRAPS = [
    b"",
    b" ",
    b"\n",
    b"\r",
    b"-",
    b"0",
    b"7",
    b",",
    b'"',
    b"/",
    b"\xff",
    b"\0",
    b"\x0c",
    b" nan ",
    b"e308",
]
SCRAPS += [b"9" * 25, b" Elem ", b"\nNode ", b"\nNodeString ", b"\nMaterial ", b"\nBC ", b"\n// "]
DAMAGE = st.lists(
    st.tuples(st.integers(0, 10**6), st.sampled_from([0, 1, 2, 9, 40, 10**6]), st.sampled_from(SCRAPS)),
    min_size=1,
    max_size=3,
)


def damaged(data, damage):
    for place, length, scrap in damage:
        at = place % (len(data) + 1)
        data = data[:at] + scrap + data[at + length :]
    return data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=60)
@given(damage=DAMAGE)
def test_a_damaged_project(folder, name, damage):
    series = ("1 12.5", "1 flood.xys"), ("C 2 3.25 SI C", "RC 2 rating.xys SI RC")
    control = build(folder, *series, control=name if "SIF" in name else "reach.srhhydro")
    (folder / name).write_bytes(damaged((folder / name).read_bytes(), damage))
    try:
        case = read_case(control)
    except ThalwegError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite([case.mesh.bed, case.manning_n]).all()
        assert (case.mesh.areas > 0).all()


@pytest.mark.parametrize("name", ["reach_XMDFC.h5", "reach_SRHC1.dat"])
@given(damage=DAMAGE)
def test_a_damaged_result(folder, name, damage):
    case, path = read_case(build(folder)), folder / name
    path.unlink(missing_ok=True)
    path = write_xmdfc(pond(case), path) if name.endswith(".h5") else write_srhc(path, case, 1.0)
    path.write_bytes(damaged(path.read_bytes(), damage))
    try:
        frame = read_solution(path, case).frame()
    except ThalwegError as error:
        assert name in str(error)
    else:
        assert np.isfinite(frame.depth).all()
