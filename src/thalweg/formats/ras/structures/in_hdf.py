"""The structures in a geometry's or a plan's HDF. Only version 6 and later keep all their numbers there."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.formats.ras import layout
from thalweg.formats.ras.structures.stated import (
    Connection,
    CulvertGroup,
    GateGroup,
    Opening,
    PumpStation,
    Stated,
    StatedBridge,
    StatedPier,
    StatedPump,
    StorageArea,
    box_volumes,
)
from thalweg.model.arrays import Floats
from thalweg.model.unsupported import Feature, Place, Unsupported

_WEIR, _BRIDGE = "Weir/Gate/Culverts", "Bridge Opening"
_NO_POINTS = np.zeros((0, 2))


class _Row:
    """One row of a group's `Attributes`."""

    def __init__(self, group: Any, at: int, row: Any) -> None:
        self.group, self.at, self._row = group, at, row

    def __contains__(self, name: str) -> bool:
        return name in self._row.dtype.names

    def text(self, name: str) -> str:
        return layout.text(self._row[name]) if name in self else ""

    def number(self, name: str) -> float:
        return float(_typed(self._row[name])) if name in self else math.nan

    def is_on(self, name: str) -> bool:
        return abs(self.number(name)) > 0

    def points(self, kind: str, values: str = "Points") -> Floats:
        """Its part of a ragged table, such as `Centerline Points`."""
        if f"{kind} Info" not in self.group or f"{kind} {values}" not in self.group:
            return _NO_POINTS
        return _typed(layout.points(self.group, kind, self.at, values)).reshape(-1, 2)

    def profile(self, table: Any, name: str) -> Floats:
        """The rows of `table` that its fields `name (Index)` and `name (Count)` choose."""
        first, count = (int(self._row[f"{name} ({part})"]) for part in ("Index", "Count"))
        return _typed(table[first : first + count]) if count else _NO_POINTS


def _typed(stored: Any) -> Floats:
    """Stored numbers as they were typed, with NaN for those that are unset."""
    numbers = np.asarray(stored).astype(str).astype(float)
    return np.where((np.abs(numbers) < 1e30) & (numbers != -9999), numbers, np.nan)


def _rows(group: Any, table: str = "Attributes") -> list[_Row]:
    return [_Row(group, at, row) for at, row in enumerate(group[table][:])] if table in group else []


def _by(rows: list[_Row], *keys: str) -> dict[tuple[float, ...], list[_Row]]:
    found: dict[tuple[float, ...], list[_Row]] = {}
    for row in rows:
        found.setdefault(tuple(map(row.number, keys)), []).append(row)
    return found


def stated_in_hdf(file: Any, path: Path) -> tuple[Stated, list[Unsupported]]:
    """The structures in an open HDF, and an entry for each kind that it gives only by name."""
    stated, refusals = Stated(), []

    def whole(group: str, field: str, feature: Feature, what: str) -> tuple[list[_Row], Place]:
        found, place = file.get(f"Geometry/{group}", {}), Place(path.name, group=f"Geometry/{group}")
        rows = [each for each in _rows(found) if group != "Structures" or each.text("Type") == "Connection"]
        if rows and field in rows[0]:
            return rows, place
        names = [each.text("Name") or each.text("Connection") for each in rows]
        if names := names or [layout.text(each) for each in found.get("Names", ())]:
            remedy = "this HDF lacks their numbers, so open the plan's text"
            refusals.append(Unsupported(feature, what, place, tuple(names), note=remedy))
        return [], place

    whole("Connections", "Weir Coef", "structures", "connections")
    rows, place = whole("Structures", "Use 2D for Overflow", "structures", "connections")
    stated.connections = list(_connections(rows, place)) if rows else []
    rows, place = whole("Storage Areas", "Mode", "storage_areas", "storage areas")
    stated.storage_areas = [_storage(row, place) for row in rows]
    rows, place = whole("Pump Stations", "Inlet SA/2D", "pumps", "pumps")
    stated.pump_stations = [_station(row, place) for row in rows]
    return stated, refusals


def _connections(rows: list[_Row], place: Place) -> Iterator[Connection]:
    group = rows[0].group
    tables, profiles = _rows(group, "Table Info"), group.get("Profile Data")
    gates, culverts = (_parts(group, *each) for each in (("Gate", "Openings"), ("Culvert", "Barrels")))
    for row in rows:
        table, mode = tables[row.at], row.text("Mode")
        own_gates, own_culverts = gates.get(row.at, []), culverts.get(row.at, [])
        extras = {
            f"the mode {mode}": mode not in (_WEIR, _BRIDGE),
            "an outlet rating curve": table.is_on("RC (Count)"),
            "its own choice of cells": any(
                row.is_on(f"Use Override {end} Connectivity") for end in ("HW", "TW")
            ),
            "rating curves of its own": mode == _WEIR and row.is_on("Use Override HTabIBCurves"),
            "a pilot flow": row.is_on("Pilot Flow"),
            "a lowest weir level": not math.isnan(row.number("Weir Min Elevation")),
            "gates that the HDF does not list": row.number("Gate Groups") > len(own_gates),
            "culverts that the HDF does not list": row.number("Culvert Groups") > len(own_culverts),
        }
        yield Connection(
            name=row.text("Connection"),
            place=place,
            areas=(row.text("US SA/2D"), row.text("DS SA/2D")),
            line=row.points("Centerline"),
            width=row.number("Weir Width"),
            crest=table.profile(profiles, "Centerline Profile"),
            coefficient=row.number("Weir Coef"),
            is_ogee=row.text("Weir Shape") == "Ogee",
            design_height=row.number("Weir Design Spillway HT"),
            is_2d=row.is_on("Use 2D for Overflow"),
            has_flaps=row.is_on("Culverts Flap Gates"),
            gates=[_gates(*each) for each in own_gates],
            culverts=[_culverts(*each) for each in own_culverts],
            bridge=_bridge(row, table) if mode == _BRIDGE else None,
            unread=[name for name, has in extras.items() if has],
        )


def _parts(structures: Any, kind: str, name: str) -> dict[float, list[tuple[_Row, list[Opening]]]]:
    """Each structure's groups of gates or culverts, with their openings."""
    group, parts = structures.get(f"{kind} Groups", {}), {}
    openings = _by(_rows(group.get(name, {})), "Structure ID")
    for (structure,), rows in _by(_rows(group), "Structure ID").items():
        # Openings are grouped by their ids' order, whether those count within a structure or across all.
        owned = sorted(_by(openings.get((structure,), []), f"{kind} Group ID").items())
        filled = iter(own for _, own in owned)
        parts[structure] = [
            (row, [_opening(each) for each in (next(filled, []) if row.is_on(name) else [])]) for row in rows
        ]
    return parts


def _opening(row: _Row) -> Opening:
    first, second = map(row.number, ("Station",) * 2 if "Station" in row else ("US Station", "DS Station"))
    return Opening(
        (first, second), _NO_POINTS if row.is_on("Default Centerline") else row.points("Centerline")
    )


def _gates(row: _Row, openings: list[Opening]) -> GateGroup:
    return GateGroup(
        name=row.text("Name"),
        width=row.number("Width"),
        height=row.number("Height"),
        invert=row.number("Invert"),
        coefficient=row.number("Sluice Coef"),
        orifice_coefficient=row.number("Orifice Coef"),
        weir_coefficient=row.number("Weir Coef"),
        is_shaped=row.text("Spillway Shape") != "Broad Crested",
        method=row.number("Method"),
        head_reference=row.number("Head Reference"),
        openings=openings,
    )


def _culverts(row: _Row, openings: list[Opening]) -> CulvertGroup:
    return CulvertGroup(
        name=row.text("Name"),
        shape=row.number("Shape"),
        rise=row.number("Rise"),
        span=row.number("Span"),
        length=row.number("Length"),
        n=row.number("Mann Top"),
        entrance_loss=row.number("Entrance Loss"),
        exit_loss=row.number("Exit Loss"),
        chart=row.number("Chart"),
        scale=row.number("Scale"),
        inlet_invert=row.number("US Invert"),
        outlet_invert=row.number("DS Invert"),
        bottom_n=row.number("Mann Bottom"),
        bottom_depth=row.number("Depth for Bottom Mann"),
        blocked=row.number("Depth Blocked"),
        control=math.nan,
        openings=openings,
    )


def _bridge(row: _Row, table: _Row) -> StatedBridge:
    def own(name: str) -> list[_Row]:
        return [each for each in _rows(row.group, name) if each.number("Structure ID") == row.at]

    def faces(part: str) -> list[Floats]:
        both = (
            table.profile(row.group.get("Profile Data"), f"{end} BR {part} Profile") for end in ("US", "DS")
        )
        return [each for each in both if len(each)]

    piers, methods = own("Pier Attributes"), own("Bridge Coefficient Attributes")
    extras = {
        "a skew": row.is_on("Weir Skew") or row.is_on("Pier Skew"),
        "debris on its piers": any(each.is_on("Use Debris") for each in piers),
        "sloping abutments": bool(own("Abutment Attributes")),
    }
    return StatedBridge(
        row.number("Weir Width"),
        row.number("Weir Coef"),
        tops=faces("Weir"),
        low_chords=faces("Lid"),
        piers=[
            StatedPier(
                (each.number("US Station") + each.number("DS Station")) / 2,
                each.profile(row.group["Pier Data"], "US Profile"),
            )
            for each in piers
        ],
        drag_coefficient=methods[0].number("Momentum Cd") if methods else math.nan,
        unread=[name for name, has in extras.items() if has],
    )


def _storage(row: _Row, place: Place) -> StorageArea:
    volumes = row.points("Volume Elevation", "Values")[:, ::-1]
    if row.text("Mode") != "Elev Vol RC":
        volumes = np.array(box_volumes(row.number("Min Elev"), row.number("Avg Area")))
    return StorageArea(row.text("Name"), place, row.points("Polygon"), volumes)


def _station(row: _Row, place: Place) -> PumpStation:
    groups, pumps = row.group.get("Pump Groups", {}), []
    by_group = _by(_rows(groups.get("Pumps", {})), "Pump Group ID")
    for group in (each for each in _rows(groups) if each.number("Pump Station ID") == row.at):
        flows = group.points("Efficiency Curves", "Values")
        is_gradual = any(map(group.is_on, ("Bias On", "Start Up Time", "Shut Down Time")))
        for pump in by_group.get((group.at,), []):
            line = _NO_POINTS if pump.is_on("Default Centerline") else pump.points("Centerline")
            on, off = pump.number("WS On"), pump.number("WS Off")
            pumps.append(StatedPump(pump.text("Name"), on, off, flows, line, is_gradual))
    inlet, elsewhere = row.text("Inlet SA/2D"), ("River", "Point", "Pipe Node")
    return PumpStation(
        name=row.text("Name"),
        place=place,
        areas=(inlet, row.text("Outlet SA/2D")),
        point=np.asarray(row.group["Points"][row.at], float),
        pumps=pumps,
        has_reference=any(row.text(f"Reference {each}") for each in elsewhere)
        or row.text("Reference SA/2D") not in ("", inlet),
        has_high_point=not math.isnan(row.number("Highest Pump Line Elevation")),
        unread=[],
    )
