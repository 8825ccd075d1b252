import numpy as np
import pytest

import thalweg
from tests.cases.levee import BREAKLINE, CREST, ENDS, X, Y, model, write_model
from tests.standins import install_srh2d
from tests.tools.reach import Agent
from thalweg.formats.meshed_export import export_to_srh
from thalweg.formats.ras.conversion_mesh import split_cells
from thalweg.model.polygons import areas_and_centroids

GAUGE = {"kind": "gauge", "name": "ford", "point": [X + 25, Y + 45]}
SOURCE = {"kind": "source", "name": "spring", "point": [X + 55, Y + 45], "flow": "2 m3/s"}


@pytest.mark.parametrize(
    ("tool", "request_"),
    [
        ("convert_ras_to_srh", {"source": "model.toml"}),
        ("edit_project", {"case": "model.toml", "format": "project"}),
    ],
)
def test_the_project_keeps_the_crest_and_lists_its_losses(tmp_path, tool, request_):
    case = model(tmp_path, BREAKLINE, GAUGE, *ENDS)
    reply = Agent(tmp_path).get(tool, **request_)
    project = thalweg.open_case(tmp_path / reply.result["case"])
    assert project.mesh.cells.shape[1] <= 4
    assert project.mesh.areas.sum() == pytest.approx(case.mesh.areas.sum())
    assert [each.condition for each in project.boundaries] == [each.condition for each in case.boundaries]
    assert project.mesh.node_bed[abs(project.mesh.nodes[:, 1] - Y - 65) < 0.01] == pytest.approx(CREST)
    assert len(project.monitor_points) == 1 and "usually higher" in reply.message
    assert all(
        word in " ".join(reply.result["lost"]) for word in ("Subgrid", "projection", "upstream", "settles")
    )


def test_the_friction_of_an_embankments_top_is_among_the_losses(tmp_path):
    road = {
        "kind": "ground",
        "line": [[X, Y + 35], [X + 90, Y + 35]],
        "width": "4 m",
        "level": f"{CREST + 1} m",
    }
    for edits, count in (([], 0), ([road], 1)):
        lost = export_to_srh(model(tmp_path, *ENDS, *edits)).lost
        assert sum("friction across the top" in each for each in lost) == count


@pytest.mark.parametrize(
    ("edit", "name"),
    [
        (SOURCE, "spring"),
        ({"kind": "rain", "rate": "5 mm/h"}, "the rain"),
        ({"kind": "pool", "level": "12 m"}, "starts with"),
    ],
)
def test_what_would_make_another_flood_is_refused_unless_accepted(tmp_path, edit, name):
    case = model(tmp_path, *ENDS, edit)
    with pytest.raises(thalweg.UnsupportedFeatureError, match=name):
        export_to_srh(case)
    assert name in export_to_srh(case, accept_losses=True).left_out[0]


@pytest.mark.slow
def test_the_srh2d_engine_is_given_the_export(tmp_path, user_folder):
    agent = Agent(write_model(tmp_path / "workspace", BREAKLINE, *ENDS).parent)
    install_srh2d(user_folder, tmp_path / "bin", tmp_path / "bin", "Levee", solver="sys.exit(3)")
    request = {"case": "model.toml", "engine": "srh2d"}
    agent.gate.decide(
        agent.send("run_single_simulation", request).result["approval"]["id"], True, by="a test"
    )
    outcome = agent.send("run_single_simulation", request)
    assert "status 3" in outcome.message
    (arguments,) = agent.root.glob("runs/*/*_srh2d/arguments.txt")
    assert thalweg.open_case(arguments.with_name(arguments.read_text().split()[1])).mesh.node_bed is not None


@pytest.mark.slow
def test_the_export_gives_the_models_flood(tmp_path):
    case = model(tmp_path, BREAKLINE, GAUGE, *ENDS)
    project = thalweg.open_case(thalweg.write_project(export_to_srh(case).case, tmp_path / "srh"))
    ours, theirs = (thalweg.simulate(each, threads=1) for each in (case, project))
    assert np.isnan(theirs.peaks.wse[project.mesh.centroids[:, 1] > Y + 65]).all()
    assert thalweg.compare(ours, theirs).differences.rms_change.value < 0.02


def test_a_cell_that_wraps_round_a_corner_is_cut_into_triangles():
    nodes = np.array([(0, 0), (9, 0), (9, 1), (1, 1), (1, 9), (0, 9)], float)
    nodes, cells, parents = split_cells(nodes, np.arange(6)[None])
    areas = areas_and_centroids(nodes, cells)[0]
    assert (areas.min() > 0, areas.sum(), parents.tolist()) == (True, 17, [0] * 4)
