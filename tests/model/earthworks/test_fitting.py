"""How a cut meets the mesh's edge."""

import pytest

from tests.cases.valleys import edited, valley


@pytest.mark.parametrize(("east", "reach"), [(200, 219), (192, 192)])
def test_a_cut_goes_on_only_if_it_ends_at_the_edge(tmp_path, east, reach):
    case = edited(
        valley("terrain", tmp_path), "ground", line=[[50, 50], [east, 50]], width="19 m", raise_="-1 m"
    )
    assert case.ground.patches[0].bounds[2] == pytest.approx(reach)
