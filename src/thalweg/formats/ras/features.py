"""What a geometry holds besides 2D areas, and whether its HDF has kept up with its text."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from thalweg.formats.ras import layout
from thalweg.formats.ras.bc_lines import is_internal
from thalweg.formats.ras.text import Block, Entry
from thalweg.model.arrays import Floats
from thalweg.model.unsupported import Feature, Place, Unsupported
from thalweg.units import UnitSystem

# The groups stand empty in pure 2D models, so it is their lists that count.
_GROUPS: dict[str, tuple[Feature, str]] = {
    "Cross Sections": ("reaches", "1D reaches"),
    "River Centerlines": ("reaches", "1D reaches"),
    "Structures": ("structures", "structures on 1D reaches"),
    "Pipe Conduits": ("pipes", "pipe networks"),
}
_LAYERS: dict[str, tuple[Feature, str]] = {
    "Porosity": ("porosity", "porosity and flow drag"),
}
_STRUCTURES = ("Structures", "Connections", "Storage Areas", "Pump Stations")
# These may carry water across the edge of a 2D area.
_NOTES = dict.fromkeys(("reaches", "structures"), "without them, a 2D area's edge is a wall")
_SEDIMENT = ("Event Conditions/Sediment", "Plan Data/Sediment", "Results/Sediment")
_ENCROACHMENTS = "Plan Data/Encroachments"
_SAME_PLACE = 0.01  # in the model's unit


def features_in_hdf(file: Any, path: Path) -> list[Unsupported]:
    """What a geometry's or plan's HDF holds that Thalweg does not model, with one entry for each kind."""
    found = {}
    for name, kind in _GROUPS.items():
        group = file["Geometry"].get(name, {})
        for rows in (group[key][:] for key in ("Attributes", "Names", "River Names") if key in group):
            if len(rows) and "Type" in (rows.dtype.names or ()):
                rows = rows[[layout.text(each) != "Connection" for each in rows["Type"]]]
            if len(rows):
                found[kind] = _items(kind, Place(path.name, group=f"Geometry/{name}"), _names(rows))
    for place in ("Geometry", *(f"{layout.AREAS}/{area}" for area in layout.area_names(file))):
        for key in file[place].attrs:
            for prefix, kind in _LAYERS.items():
                if key.startswith(prefix) and key.endswith("Filename") and layout.attribute(file, place, key):
                    found[kind] = Unsupported(*kind, Place(path.name, group=key))
    sediment = [Place(path.name, group=place) for place in _SEDIMENT if place in file]
    return [*found.values(), *(Unsupported("sediment", "sediment transport", each) for each in sediment[:1])]


def encroachments(file: Any, path: Path) -> list[Unsupported]:
    """An entry if a plan's HDF, or the .GIS.hdf beside its text, fills the floodplain to find a floodway."""
    regions = file.get(f"{_ENCROACHMENTS}/Regions/Attributes", ())
    if not (len(regions) or layout.attribute(file, _ENCROACHMENTS, "Base Plan Filename")):
        return []
    return [Unsupported("encroachments", "floodway encroachments", Place(path.name, group=_ENCROACHMENTS))]


def features_in_text(text: Block) -> list[Unsupported]:
    """What a geometry's text holds that Thalweg does not model, with one entry for each kind."""
    found = text.all("River Reach")
    return [
        _items(("reaches", "1D reaches"), each.place, [one.fields[0] for one in found]) for each in found[:1]
    ]


def has_structures(file: Any) -> bool:
    """Whether an open HDF lists any structure, storage area or pump."""
    groups = (file["Geometry"].get(name, {}) for name in _STRUCTURES)
    return any(len(group.get(key, ())) for group in groups for key in ("Attributes", "Names"))


def _items(kind: tuple[Feature, str], place: Place, names: list[str]) -> Unsupported:
    return Unsupported(*kind, place, tuple(filter(None, names)), note=_NOTES.get(kind[0], ""))


def areas_in_text(text: Block) -> dict[str, Block]:
    """The block of each 2D area in a geometry's text, by its name."""
    blocks = (block for block in text.split("Storage Area") if block.switched_on("Storage Area Is2D"))
    return {block.entries[0].fields[0]: block for block in blocks}


def stale_shapes(file: Any, path: Path, text: Block) -> list[Unsupported]:
    """An entry for each 2D area or BC line that the text has changed since the HDF's mesh was made."""
    areas, names = areas_in_text(text), layout.area_names(file)
    changed = [f"2D area {name}" for name in sorted(set(areas) ^ set(names))]
    for number, name in enumerate(names):
        for kind, key in (("Cell", "Storage Area 2D Points"), ("Polygon", "Storage Area Surface Line")):
            if name in areas and _differs(file[layout.AREAS], kind, number, areas[name].find(key)):
                changed.append(f"2D area {name}")
    if f"{layout.BC_LINES}/Attributes" in file:
        group = file[layout.BC_LINES]
        stored = {
            (layout.text(row["SA-2D"]), layout.text(row["Name"])): at
            for at, row in enumerate(group["Attributes"])
        }
        lines = {
            (each.text("BC Line Storage Area"), each.entries[0].value): each
            for each in text.split("BC Line Name")
        }
        changed += [
            f"BC line {key[1]}"
            for key in stored | lines
            if key not in stored
            or key not in lines
            or _has_moved(file, key[0], stored[key], lines[key].find("BC Line Arc"))
        ]
    return [stale(f"{each} differs in {text.path.name}", path) for each in dict.fromkeys(changed)]


def stale_units(index: Block, units: UnitSystem, path: Path) -> list[Unsupported]:
    """An entry if the .prj is in other units than the HDF at `path`."""
    other = "english units" if units is UnitSystem.SI else "si units"
    rows = (row.strip() for entry in index.entries for row in entry.rows)
    return [
        stale(f"{index.path.name} is in {row}, and it is not", path) for row in rows if row.lower() == other
    ]


def stale(evidence: str, hdf: Path) -> Unsupported:
    """The entry for a geometry HDF that is older than its sources."""
    remedy = "compute it again in HEC-RAS"
    return Unsupported("stale_geometry", "a stale geometry HDF", Place(hdf.name), (), evidence, remedy)


def _differs(group: Any, kind: str, number: int, entry: Entry | None) -> bool:
    if entry is None or f"{kind} Info" not in group:
        return False
    stored, typed = _distinct(layout.points(group, kind, number)), _distinct(entry.table(16, 2))
    return stored.shape != typed.shape or not np.allclose(stored, typed, rtol=0, atol=_SAME_PLACE)


def _has_moved(file: Any, area: str, number: int, arc: Entry | None) -> bool:
    """Whether a BC line's ends fall elsewhere on its area's outline, which is where HEC-RAS may store it."""
    lines, outline = file[layout.BC_LINES], file[layout.AREAS].get(f"{area}/Perimeter")
    if arc is None or not _differs(lines, "Polyline", number, arc):
        return False
    both = layout.points(lines, "Polyline", number), arc.table(16, 2)
    if outline is None or is_internal(lines["Attributes"][number]) or min(map(len, both)) < 2:
        return True
    ring = shapely.LineString([*outline[:], outline[0]])
    ends = (ring.project(shapely.points(line[[0, -1]])) for line in both)
    stored, typed = (shapely.get_coordinates(ring.interpolate(each)) for each in ends)
    return not any(np.allclose(stored, each, rtol=0, atol=_SAME_PLACE) for each in (typed, typed[::-1]))


def _distinct(points: Floats) -> Floats:
    """The points' x and y, each sorted, since an outline may run either way round and be closed or not."""
    is_closed = len(points) > 1 and np.allclose(points[0], points[-1], rtol=0, atol=1e-6)
    return np.sort(points[:-1] if is_closed else points, axis=0)


def _names(rows: Any) -> list[str]:
    if not rows.dtype.names:
        return [layout.text(row) for row in rows]
    columns = [key for key in ("Type", "Name", "Connection", "River", "RS") if key in rows.dtype.names]
    return [" ".join(filter(None, (layout.text(row[key]) for key in columns))) for row in rows]
