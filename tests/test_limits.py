"""Input past each limit in docs/limits.md is refused by name. Large files are sparse, and so cost nothing."""

import json
import os
import zipfile

import h5py
import pytest

from tests import fuzz
from thalweg.errors import ThalwegError


def sized(size):
    return lambda path: os.truncate(path, size + 1)


def holding(start, repeated, times, end=""):
    return lambda path: path.write_text(start + repeated * times + end, "utf-8")


def declaring(suffix):
    def declare(path):
        with h5py.File(path, "r+") as file:
            file.visit((names := []).append)
            name = next(each for each in names if each.endswith(suffix))
            del file[name]
            file.create_dataset(name, (10**10,), "f8", chunks=True)

    return declare


def unpacking(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("a", "w") as part,
    ):
        part.writelines([bytes(1_000_000)] * 101)


def many_corners(path):
    path.write_text(path.read_text("utf-8") + f"\nElem 9 {'1 2 3 ' * 6}\n", "utf-8")


def many_points(path):
    points = "".join(f"monitorpt {number + 1} 15 2.5\n" for number in range(10_001))
    path.write_text(f"SRHMON 30\nNUMMONITORPTS 10001\n{points}", "utf-8")


def many_times(path):
    with h5py.File(path, "r+") as file:
        file.visit((names := []).append)
        for name in (each for each in names if each.endswith(("/Times", "/Values"))):
            shape = file.pop(name).shape
            file.create_dataset(name, (1_000_001, *shape[1:]), "f4", chunks=True)


def aliases(path):
    layers = (f"a{n + 1}: &a{n + 1} {json.dumps([f'*a{n}'] * 9)}\n" for n in range(12))
    path.write_text("a0: &a0 x\n" + "".join(layers).replace('"', ""), "utf-8")


def entities(path):
    layers = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(10))
    path.write_text(f'<!DOCTYPE a [<!ENTITY a0 "{"x" * 1000}">{layers}]><a>&a10;</a>', "utf-8")


SOURCE = "<SimpleSource><SourceFilename>land.tif</SourceFilename></SimpleSource>"
MOSAIC = holding("<VRTDataset><VRTRasterBand>", SOURCE, 10_001, "</VRTRasterBand></VRTDataset>")
PAST_LIMITS = [
    (fuzz.srh_project, "reach.srhhydro", sized(2 * 10**6), "2 MB"),
    (fuzz.srh_project, "flood.xys", sized(10**7), "10 MB"),
    (fuzz.srh_project, "mesh.srhgeom", sized(2 * 10**9), "2,000 MB"),
    (fuzz.srh_project, "mesh.srhgeom", many_corners, "16"),
    (fuzz.srh_project, "mesh.srhmpoint", many_points, "10,?000"),
    (fuzz.srh_results, "reach_SRHC1.dat", sized(2 * 10**9), "2,000 MB"),
    (fuzz.srh_results, "reach_XMDFC.h5", many_times, "1,000,000"),
    (fuzz.srh_results, "reach_XMDFC.h5", declaring("Values"), "declares 80,000 MB"),
    (fuzz.ras_project, "temp.u01", sized(5 * 10**8), "500 MB"),
    (fuzz.ras_results, "a.p01.hdf", declaring("FacePoints Coordinate"), "declares 80,000 MB"),
    (fuzz.ugrid, "result.nc", declaring("node_x"), "declares 80,000 MB"),
    (fuzz.terrain, "t.vrt", sized(5 * 10**7), "50 MB"),
    (fuzz.terrain, "t.vrt", MOSAIC, "10,000 rasters"),
    (fuzz.terrain, "t.vrt", entities, "amplification"),
    (fuzz.observations, "marks.csv", sized(2 * 10**7), "20 MB"),
    (fuzz.observations, "marks.csv", holding("x,y,wse\n", "15,2,1\n", 100_001), "100,000"),
    (fuzz.observations, "marks.csv", holding("x,y,wse\n", "1,", 501, "1"), "500"),
    (fuzz.observations, "marks.csv", unpacking, "100 MB"),
    (fuzz.legacy_job, "job.json", sized(10**6), "1 MB"),
    (fuzz.legacy_job, "job.json", holding("", "[", 900_000), "nested too deeply"),
    (fuzz.worker, "a.yaml", sized(250_000), "250,000 bytes"),
    (fuzz.worker, "a.yaml", aliases, "20,000 values"),
    (fuzz.worker, "a.yaml", holding("a: ", "[", 33, "]" * 33), "32 deep"),
    (fuzz.policy, "policy.toml", sized(10**6), "1,000,000 bytes"),
    (fuzz.policy, "policy.toml", holding("a = ", "[", 100_000), "nest"),
    (fuzz.policy, "policy.toml", holding("a", ".a", 100_000, " = 1"), "nest"),
    (fuzz.request, "request.json", sized(10**6), "1,000,000 bytes"),
    (fuzz.request, "request.json", holding('{"a":', "[", 32, "]" * 32 + "}"), "32 deep"),
    (fuzz.request, "request.json", holding("", "[", 900_000), "32 deep"),
]


@pytest.mark.parametrize(("kind", "name", "enlarge", "limit"), PAST_LIMITS)
def test_input_past_a_limit_is_refused(kind, name, enlarge, limit, tmp_path, request):
    if kind is fuzz.ras_project:
        request.getfixturevalue("data")
    _, read = kind(tmp_path)
    enlarge(path := tmp_path / name)
    with pytest.raises(
        ThalwegError, match=f": .*{limit}|^a request.*{limit}"
    ):  # in the cause, not in the path
        read(path)
    path.unlink()
