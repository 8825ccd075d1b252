"""Damage a sound file of each kind and read it. The only failure allowed is one of our own typed errors.

python -m tests.fuzz SECONDS [KIND ...]    prints each distinct fault, with the seed that repeats it
"""

import json
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
from itertools import count
from pathlib import Path

import h5py
import numpy as np

import thalweg
from tests.conftest import DATA
from tests.formats.ras.plan_files import write_plan
from tests.formats.srh.projects import build
from tests.formats.srh.test_results import pond, write_srhc
from tests.formats.test_terrain import index, tiff, vrt
from thalweg.agents.definition import WorkerDefinition
from thalweg.agents.documents import read_document
from thalweg.errors import ThalwegError
from thalweg.formats import ras, srh
from thalweg.formats.legacy.jobs import read_job
from thalweg.formats.observations import read_observations
from thalweg.formats.terrain import open_terrain
from thalweg.formats.ugrid import write_ugrid
from thalweg.runtime.policy import load_policy
from thalweg.runtime.requests import decode, parse
from thalweg.tools import CATALOGUE

SCRAPS = [
    *(bytes([byte]) for byte in b" \t\n\r\0\xff\x0c,;:=\"'\\/[]{}<>#&*-.|~"),
    *b"0 -1 1e308 1e-320 nan inf null true [] {} 99999999999 24:00 31FEB2001 0001-01-01 ~nobody0".split(),
    *(b"", b"9" * 5000, b"[" * 2000, "²".encode(), "٣".encode(), rb"\ud800", b"\xef\xbb\xbf"),
]
NUMBERS = [0, -1, 1, 2**31 - 1, -9999, np.nan, np.inf, 1e30]
ATTRIBUTES = [
    np.bytes_(""),
    np.bytes_("x"),
    np.bytes_("[]"),
    np.bytes_(b"\xff"),
    "text",
    np.nan,
    -1,
    [1, 2],
    [],
]

POLICY = """version = 1
read_only_roots = ['~/terrain']
protected = ['submitted', "*.srhgeom"]
[budget]
cpu_hours = 2
[programs.srh2d]
path = '~/srh/srh2d'
[[allow]]
action = 'create'
target = 'variants/*'
[guardian]
model = 'openai:small'
kinds = ['filesystem']
"""
MARKS = "name,x,y,time (h),wse (m),weight\nA,15,2.5,0.5,1.25,1\nB,35,2.5,1,1.5,2\n"
DEPTHS = "Survey\nname;x;y;time;depth (ft)\nA;15;2,5;0:30;1,25\nB;35;2,5;1:00;1,5\n"
ROUGHNESS = {"type": "ManningN", "material_name": "bank", "materialID": 2, "min": 0.02, "max": 0.08}
STUDY = {"parameters": [ROUGHNESS], "sampler": "enumerator", "enumerator": [[0.03], [0.05]]}
JOB = {"model": "SRH-2D", "SRH-2D": {"case": "reach.srhhydro"}, "parametric_study": STUDY}
REQUEST = {"case": "a.srhhydro", "set": [{"type": "manning_n", "material": "bank", "value": 0.03}]}


def damage_text(path, rng):
    parts = re.findall(rb"[\w.]+|.", path.read_bytes(), re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(parts))
        scrap = rng.choice(SCRAPS if rng.random() < 0.7 else parts)
        parts[at : at + rng.choice([0, 1, 1, 1, 1, 2, 9, len(parts)])] = [scrap]
    path.write_bytes(b"".join(parts))


def damage_hdf(path, rng):
    """Change one item. Random bytes would mostly test the HDF5 library, and not what we make of the data."""
    with h5py.File(path, "r+") as file:
        names = ["/"]
        file.visit(names.append)
        item = file[name := rng.choice(names)]
        if item.attrs and (name == "/" or rng.random() < 0.4):
            del item.attrs[key := rng.choice(sorted(item.attrs))]
            if rng.random() < 0.8:
                item.attrs[key] = rng.choice(ATTRIBUTES)
        elif name != "/":
            values = np.atleast_1d(item[()]) if isinstance(item, h5py.Dataset) else np.zeros(3)
            attributes = {key: item.attrs[key] for key in item.attrs if not key.endswith("_LIST")}
            del file[name]
            _replace(file, name, values, rng)
            if name in file:
                file[name].attrs.update(attributes)


def _replace(file, name, values, rng):
    match rng.randrange(8):
        case 0:
            file.create_group(name)
        case 1:
            file.create_dataset(name, (10**11, *values.shape[1:]), values.dtype, chunks=True)
        case 2 | 3:
            shapes = [values[:0], values[1:], values[..., :1], values.ravel(), values[None], values[::-1]]
            file[name] = rng.choice([*shapes, 1.0, np.full(values.shape, b"x"), np.zeros(values.shape)])
        case 4 | 5 | 6 if values.size and values.dtype.kind in "iuf":
            with np.errstate(all="ignore"):
                values.flat[rng.randrange(values.size)] = np.array(rng.choice(NUMBERS)).astype(values.dtype)
            file[name] = values


def _written(path, text):
    path.write_text(text, "utf-8")
    return path


def _read_whole(path, case=None):
    solution = thalweg.open_solution(path, case)
    frame = solution.frame()
    assert frame.depth.shape == solution.peaks.depth.shape == solution.mesh.areas.shape
    solution.probe(*solution.mesh.centroids[0])


# Each kind writes sound files into a folder. It gives those to damage, and how to read them.


def srh_project(folder):
    control = build(folder, ("1 12.5", "1 flood.xys"), ("C 2 3.25 SI C", "RC 2 rating.xys SI RC"))
    controls = control, folder / "reach_SIF.dat"
    return sorted(folder.iterdir()), lambda file: thalweg.open_case(file if file in controls else control)


def srh_results(folder):
    case = thalweg.open_case(build(folder))
    files = (
        srh.write_xmdfc(pond(case), folder / "reach_XMDFC.h5"),
        write_srhc(folder / "reach_SRHC1.dat", case, 1.0),
    )
    return files, lambda file: _read_whole(file, case)


def ras_project(folder):
    for file in (DATA / "ras/tiny-505").glob("temp.*"):
        shutil.copyfile(file, folder / file.name)
    files = [folder / f"temp.{suffix}" for suffix in ("prj", "p01", "g01", "u01", "g01.hdf", "p01.hdf")]
    return files, lambda file: thalweg.open_case(files[0])


def ras_results(folder):
    write_plan(path := folder / "a.p01.hdf")
    return [path], lambda file: (_read_whole(file), ras.read_geometry(file))


def ugrid(folder):
    write_ugrid(pond(thalweg.open_case(build(folder))), folder / "result.nc")
    return [folder / "result.nc"], _read_whole


def terrain(folder):
    tiff(folder / "land.tif", np.full((10, 10), 5))
    rect = 'Rect xOff="0" yOff="0" xSize="10" ySize="10"/>'
    mosaic = vrt(
        folder, "land.tif", extra=f"<Src{rect}<Dst{rect}<SourceBand>1</SourceBand><NODATA>0</NODATA>"
    )
    return [mosaic, index(folder, "land.tif")], lambda file: open_terrain(file).sample(np.array([[5.0, 5]]))


def observations(folder):
    case = thalweg.open_case(build(folder)).with_settings(end_time=7200)
    files = _written(folder / "marks.csv", MARKS), _written(folder / "depths.csv", DEPTHS)
    return files, lambda file: read_observations(file, case)


def legacy_job(folder):
    return [_written(folder / "job.json", json.dumps(JOB))], read_job


def worker(folder):
    bundled = Path(thalweg.__file__).parent / "agents/bundled/modeller.yaml"
    as_yaml = re.sub(r"(?s)(?<=instructions:).*(?=\nsandboxes)", " Help.", bundled.read_text("utf-8"))
    as_json = json.dumps({"instructions": "Help.", "tools": {"read_file": "allowed"}})
    files = _written(folder / "a.yaml", as_yaml), _written(folder / "a.json", as_json)
    return files, lambda file: read_document(file, WorkerDefinition, name="a")


def policy(folder):
    return [_written(folder / "policy.toml", POLICY)], load_policy


def request(folder):
    model = CATALOGUE["run_single_simulation"].request
    path = _written(folder / "request.json", json.dumps(REQUEST))
    return [path], lambda file: parse(model, decode(file.read_bytes()))


KINDS = (srh_project, srh_results, ras_project, ras_results, ugrid, terrain)
KINDS += (observations, legacy_job, worker, policy, request)


def trial(files, read, seed):
    """Whether the damaged file was refused. It is sound again afterwards."""
    rng = random.Random(seed)
    path = rng.choice(files)
    sound = path.read_bytes()
    try:
        (damage_hdf if h5py.is_hdf5(path) else damage_text)(path, rng)
        with np.errstate(all="ignore"):
            read(path)
    except ThalwegError as error:
        if error.code == ThalwegError.code:
            raise
        return True
    finally:
        path.write_bytes(sound)
    return False


def main(seconds, *names):
    kinds, seen = [kind for kind in KINDS if not names or kind.__name__ in names], set()
    for kind in kinds:
        with tempfile.TemporaryDirectory() as folder:
            sample, end = kind(Path(folder)), time.monotonic() + float(seconds) / len(kinds)
            for seed in count():
                try:
                    trial(*sample, seed)
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    last = [each for each in frames if "site-packages" not in each.filename][-1]
                    if (place := f"{last.filename}:{last.lineno}") not in seen:
                        seen.add(place)
                        print(f"{kind.__name__}, seed {seed}: {place}: {error!r:.150}", flush=True)
                if time.monotonic() > end:
                    break
            print(f"{kind.__name__}: {seed + 1:,} files", flush=True)
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
