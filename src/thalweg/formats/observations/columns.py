"""What a column's title says: its role, and its unit."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from thalweg.formats.observations.cells import Cell

_NAMES = {
    "name": "name, id, point, pt, site, station, label, gauge, gage, mark, no, nr, number, location",
    "x": "x, easting, eastings, east, e, rechtswert, ostwert",
    "y": "y, northing, northings, north, n, hochwert, nordwert",
    "wse": "wse, wsel, wsl, wl, wsp, ws elev, ws elevation, stage, water level, water elev, water elevation, "
    "water surface, water surface elev, water surface elevation, water surface level, flood level, "
    "flood elevation, wasserspiegel, wasserstand",
    "mark": "hwm, hwms, hwm elev, hwm elevation, hwm level, hwm wse, high water, high water mark, "
    "high water elevation, high water level, high water mark elevation",
    "elevation": "elevation, elev, z, level",  # of the water, or perhaps of the bed
    "depth": "depth, water depth, flow depth, flood depth, wassertiefe",
    "speed": "speed, velocity, vel, velocity magnitude, vel mag, vmag, magnitude, mag, "
    "flow velocity, flow speed",
    "velocity_x": "u, vx, ux, velocity x, vel x, x velocity, u velocity, velocity u, "
    "east velocity, velocity east",
    "velocity_y": "v, vy, uy, velocity y, vel y, y velocity, v velocity, velocity v, "
    "north velocity, velocity north",
    "angle": "angle, direction, azimuth, bearing, flow direction",
    "value": "value",
    "variable": "variable, quantity, parameter",
    "unit": "unit, units",
    "time": "time, t, when, elapsed, elapsed time, zeit",
    "date": "date, date time, timestamp",
    "weight": "weight, weights, wt, weighting",
    "uncertainty": "uncertainty, sigma, sd, std, stdev, standard deviation, error, accuracy",
}
_ROLES = {name.replace(" ", ""): role for role, names in _NAMES.items() for name in names.split(", ")}
_UNITS = {
    "ft/s": r"(ft|feet)( ?/ ?| per | p | )s(ec|econd)?|fps",
    "cm/s": r"cm( ?/ ?| per | p | )s(ec)?",
    "m/s": r"(m|meters|metres)( ?/ ?| per | p | )s(ec|econd)?( 1)?|mps",
    "ft": r"(us )?(survey )?(ft|feet|foot)( ?us)?|usft",
    "m": r"m|meters?|metres?|maod|masl|mahd",
    "cm": r"cm|centimeters|centimetres",
    "mm": r"mm|millimeters|millimetres",
    "km": r"km",
    "in": r"inch|inches|in(?=\W*$)",
    "h": r"h|hrs?|hours?",
    "min": r"mins?|minutes?",
    "s": r"s|secs?|seconds?",
    "d": r"d|days?",
    "deg": r"deg|degrees?",
}
_UNIT = re.compile("|".join(rf"(?P<u{at}>\b(?:{each})\b)" for at, each in enumerate(_UNITS.values())))
_MEASURED = {"observed", "obs", "measured", "meas", "surveyed"}
_PEAK = {"peak", "max", "maximum"}
_FILLERS = re.compile(
    r"simulated|sim|modell?ed|computed|sampled|coord(inate)?s?|utm|in|above|mean|avg|averaged?|"
    r"navd|ngvd|nad|a?msl|asl|aod|ahd|nhn|nn|nap|ngf|utc|88|29|83"
)


class Column(NamedTuple):
    title: str
    role: str = ""  # none for a column that is not read
    unit: str | None = None
    is_peak: bool = False
    is_measured: bool = False  # says so, as against a simulated twin
    unread: str = ""  # what stands in brackets and is no unit that we know
    of: str = ""  # the role that an uncertainty belongs to, if it says
    resembles: str = ""  # the role that it would have, but for a slip of the keys


def unit_in(text: str) -> tuple[str | None, str]:
    """The unit that some lower-case words name, and the words without it."""
    if not (match := _UNIT.search(text)):
        return None, text
    return list(_UNITS)[int(str(match.lastgroup)[1:])], f"{text[: match.start()]} {text[match.end() :]}"


def column_of(cell: Cell) -> Column:
    title = str(cell)
    text = re.sub(r"[_.\s-]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", title[:200])).lower()
    # A first letter on its own, as in "h (m)" or "W.S. Elev", is never a unit.
    symbol = match[0] if (match := re.match(r"(w s|\w)\b", text)) else ""
    unit, text = unit_in(text[len(symbol) :])
    text = symbol + text
    name, _, bracketed = text.replace("[", "(").partition("(")
    words, aside = (re.findall(r"[^\W\d]+|\d+|%", part) for part in (name, bracketed))
    said = {*words, *aside}
    words, aside = (
        [word for word in part if word not in _MEASURED | _PEAK and not _FILLERS.fullmatch(word)]
        for part in (words, aside)
    )
    role, of = _role_of(words)
    if not words:
        role = "time" if unit in ("h", "min", "s", "d") else "value" if said & _MEASURED else ""
    if _ROLES.get("".join(words + aside)) and aside:
        role, aside = _ROLES["".join(words + aside)], []
    unread = " ".join(aside) if unit is None and _ROLES.get("".join(aside)) != role else ""
    is_peak = role == "mark" or bool(said & _PEAK)
    resembles = "" if role else _misspellings().get("".join(words), "")
    role, resembles = ("wse" if each == "mark" else each for each in (role, resembles))
    return Column(title, role, unit, is_peak, bool(said & _MEASURED), unread, of, resembles)


def _slips(name: str) -> Iterator[str]:
    """With a letter doubled, swapped or dropped. A wrong one often makes another word: state, stage."""
    for at in range(len(name)):
        yield name[: at + 1] + name[at:]
        yield name[:at] + name[at : at + 2][::-1] + name[at + 2 :]
        if len(name) > 4:
            yield name[:at] + name[at + 1 :]


@cache
def _misspellings() -> dict[str, str]:
    """The role that each was meant for. A slip in most short names is as likely another abbreviation."""
    names = (name for name, role in _ROLES.items() if role != "name" and (len(name) > 3 or name == "wse"))
    return {slip: _ROLES[name] for name in names for slip in _slips(name)}


def _role_of(words: list[str]) -> tuple[str, str]:
    if role := _ROLES.get("".join(words)):
        return role, ""
    if words and words[-1] in ("id", "name", "no", "number"):
        return "name", ""
    for own, rest in ((words[:1], words[1:]), (words[-1:], words[:-1])):
        if _ROLES.get("".join(own)) == "uncertainty" and (of := _ROLES.get("".join(rest))):
            return "uncertainty", "wse" if of in ("mark", "elevation") else of
    return "", ""
