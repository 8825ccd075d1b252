"""Random walls and boundaries on Voronoi meshes that were not laid out for them."""

import numpy as np
import pytest
import shapely

from tests.cases.valleys import edited, valley, write_raster
from thalweg import open_case
from thalweg.model import polygons

SEEDS = range(3)


def meshed(folder, random, edits=""):
    x, y = np.meshgrid(np.arange(100) + 0.5, np.arange(100) + 0.5)
    levels = 50 + np.sin(x / 9) + np.cos(y / 7) + random.random(x.shape) / 5
    write_raster(folder / "terrain.tif", levels.astype("f4"), pixel=2.0)
    angles = np.arange(7) * 2 * np.pi / 7
    outline = 100 + random.uniform(70, 95, (7, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    mesh = f'terrain = "terrain.tif"\ncell_size = "11 m"\nvertical_unit = "m"\noutline = {outline.tolist()}'
    (folder / "model.toml").write_text(f"version = 1\n[mesh]\n{mesh}\n{edits}")
    return open_case(folder / "model.toml"), outline


@pytest.mark.slow
@pytest.mark.parametrize("is_guided", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_crooked_wall_parts_the_mesh_and_leaves_sound_tables(tmp_path, seed, is_guided):
    random = np.random.default_rng(seed)
    line = np.column_stack([random.uniform(70, 130, 5), np.linspace(-5, 205, 5)]).tolist()
    width = f"{10 ** random.uniform(-1.3, 1.2):.2f} m"
    edit = f'[[edit]]\nkind = "ground"\nline = {line}\nwidth = "{width}"\nlevel = "54 m"'
    case = meshed(tmp_path, random, edit if is_guided else "")[0]
    case = case if is_guided else edited(case, "ground", line=line, width=width, level="54 m")
    mesh, places = case.mesh, case.mesh.centres.copy()
    for point in case.ground.patches[0].channel_points:  # its cell stands for that side
        places[mesh.cell_at(*point)] = point
    is_open = (mesh.sills < 54 - 1e-9) & (mesh.faces.cells[:, 1] >= 0)
    pools = polygons.groups(mesh.faces.cells[is_open], mesh.cell_count)
    is_west = shapely.contains_xy(shapely.Polygon([*line, [-9, 205], [-9, -5]]), places)
    assert not set(pools[is_west]) & set(pools[~is_west])
    for tables in (mesh.subgrid.volumes, mesh.subgrid.sections):
        steps = np.delete(np.diff(tables.rows[:, :2], axis=0), tables.starts[1:-1] - 1, axis=0)
        assert np.isfinite(tables.rows).all() and (steps >= 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_rough_line_opens_the_side_that_it_was_drawn_along(tmp_path, seed):
    random = np.random.default_rng(seed)
    case, outline = meshed(tmp_path, random)
    for side in np.stack([outline, np.roll(outline, 1, axis=0)], axis=1):
        line = (side + random.uniform(-4, 4, (2, 2))).tolist()
        nodes = edited(case, "exit", name="out", line=line, slope=0.01).boundaries[0].nodes
        assert shapely.LineString(case.mesh.nodes[nodes]).hausdorff_distance(shapely.LineString(side)) < 13


def test_an_embankment_has_the_same_sills_as_a_polygon_and_as_a_line(tmp_path):
    case, line = valley("terrain", tmp_path), [[51, -50], [151, 150]]
    area = shapely.get_coordinates(shapely.LineString(line).buffer(9, cap_style="flat")).tolist()
    as_line = edited(case, "ground", line=line, width="18 m", level="103 m").mesh
    as_area = edited(case, "ground", area=area, level="103 m").mesh
    is_crest = (as_line.sills > 102.99) & (case.mesh.faces.cells[:, 1] >= 0)
    assert is_crest.any() and as_area.sills[is_crest] == pytest.approx(103)


def test_embankments_leave_all_of_the_opening_between_them(tmp_path):
    write_raster(tmp_path / "terrain.tif", np.full((100, 100), 50, "f4"))
    road = '{{kind = "ground", line = [[50, {}], [50, {}]], width = "4 m", level = "54 m"}}'.format
    opening = '{kind = "breakline", line = [[50, 33], [50, 67]]}'
    mesh = 'terrain = "terrain.tif"\ncell_size = "10 m"\nvertical_unit = "m"'
    text = f"edit = [{road(0, 33)}, {opening}, {road(67, 100)}]\n[mesh]\n{mesh}"
    (tmp_path / "model.toml").write_text(text)
    mesh = open_case(tmp_path / "model.toml").mesh
    tables, faces = mesh.subgrid.sections, np.flatnonzero((mesh.nodes[mesh.faces.nodes, 0] == 50).all(axis=1))
    tops, areas = tables.rows[tables.starts[faces + 1] - 1, :2].T
    assert (areas + (54 - tops) * mesh.subgrid.face_lengths[faces]).sum() == pytest.approx(4 * 34, rel=0.03)


def test_a_sliver_that_a_wall_leaves_of_a_cell_has_a_slot(tmp_path):
    case = valley("terrain", tmp_path, lambda x, y: 100 + 0 * x)
    # The fill leaves 0.01 m2 of the cell, and the wall beside it has that cell changed piece by piece.
    case = edited(case, "ground", line=[[52, 41], [52, 44]], width="1 m", level="105 m")
    notched = [[40, 30], [70, 30], [70, 49.9], [59.9, 49.9], [59.9, 60], [40, 60]]
    mesh = edited(case, "ground", area=notched, level="105 m").mesh
    volumes, _ = mesh.subgrid.volumes.at(np.full(mesh.cell_count, 102.0), mesh.areas)
    assert volumes[mesh.cell_at(55, 45)] == pytest.approx(0.002 * 100 * 2)
