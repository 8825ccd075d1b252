"""Edits to HEC-RAS's text files. They work on bytes, so that whatever is not edited stays as it was."""

import math
import re
from collections.abc import Collection

from thalweg.errors import ConfigError
from thalweg.units import HOUR

_WIDTH, _IN_A_LINE = 8, 10
_BOUNDARY = re.compile(rb"^(?=Boundary Location=)", re.MULTILINE)
_CONDITION = re.compile(
    rb"^(Flow Hydrograph|Stage Hydrograph|Rating Curve|Friction Slope)= *([^\r\n]*)\r?\n?"
    rb"((?:[ \d.-][^=\n]*(?:\n|\Z))*)",
    re.MULTILINE,
)
_SCALING = re.compile(rb"^Flow Hydrograph Q(?:Mult|Min)=.*\n?", re.MULTILINE)
_TIMING = re.compile(rb"^Interval=.*\n?", re.MULTILINE)
_LISTED = re.compile(
    rb"^(?:Geom|Flow|Unsteady|QuasiSteady|Plan|Sediment|Water Quality) File=([a-z]\d\d)[ \r]*\n", re.MULTILINE
)


def decoded(data: bytes) -> str:
    return data.decode("cp1252", errors="replace").strip()


def with_value(data: bytes, key: str, value: str) -> bytes:
    """Every `key=` line with this value."""
    pattern = re.compile(rb"^(%s=)([^\r\n]*)" % re.escape(key.encode()), re.MULTILINE)
    return pattern.sub(lambda line: line[0] if decoded(line[2]) == value else line[1] + value.encode(), data)


def listing_only(index: bytes, endings: Collection[str], plan: str) -> bytes:
    """A .prj of one plan. HEC-RAS would stop at a dialog for each listed file that is absent."""
    kept = _LISTED.sub(lambda line: line[0] if decoded(line[1]).lower() in endings else b"", index)
    return with_value(kept, "Current Plan", plan)


def with_default_n(geometry: bytes, area: str, value: float) -> bytes:
    blocks = re.split(rb"(?m)^(?=Storage Area=)", geometry)
    return b"".join(
        with_value(block, "Storage Area Mannings", f"{value:.7g}")
        if decoded(block.partition(b"=")[2].partition(b",")[0]) == area
        else block
        for block in blocks
    )


def with_override(geometry: bytes, region: str | None, name: str, value: float) -> bytes:
    """A class's n in a region's table, or in the base table, if it has a row there."""
    lines, table, current = geometry.splitlines(keepends=True), 0, None
    for number, line in enumerate(lines):
        if table:
            table -= 1
            label, _, old = line.rstrip(b"\r\n").rpartition(b",")
            if current == region and decoded(label).casefold() == name:
                lines[number] = label + b",%.7g" % value + line[len(label) + 1 + len(old) :]
        elif line.startswith(b"LCMann Region Name="):
            current = decoded(line.partition(b"=")[2])
        elif line.startswith((b"LCMann Table=", b"LCMann Region Table=")):
            table = int(line.partition(b"=")[2])
    return b"".join(lines)


def with_constant(flow: bytes, area: str, line: str, kind: str, value: float, duration: float) -> bytes:
    """A boundary as a constant `kind` of hydrograph: Flow or Stage."""
    blocks = _BOUNDARY.split(flow)
    for number, block in enumerate(blocks[1:], 1):
        fields = [decoded(each).casefold() for each in block.splitlines()[0].split(b",")]
        if fields[5:8:2] == [area.casefold(), line.casefold()] and (old := _CONDITION.search(block)):
            blocks[number] = _constant(block, old, f"{kind} Hydrograph".encode(), value, duration)
    return b"".join(blocks)


def _constant(block: bytes, old: re.Match[bytes], key: bytes, value: float, duration: float) -> bytes:
    newline = b"\r\n" if b"\r\n" in block else b"\n"
    before, after = block[: old.start()], _SCALING.sub(b"", block[old.end() :])
    if old[1] == key and old[3] and not re.search(rb"Use DSS= *(True|-1)", block):
        count, header = int(old[2]), old[0].splitlines(keepends=True)[0]
    else:  # it has no times of its own to keep
        count = math.ceil(duration / (24 * HOUR)) + 1
        header = b"Interval=1DAY%s%s= %d %s" % (newline, key, count, newline)
        before = _TIMING.sub(b"", before)
        after = with_value(with_value(after, "Use DSS", "False"), "Use Fixed Start Time", "False")
    field = _field(value)
    rows = (field * min(_IN_A_LINE, count - first) + newline for first in range(0, count, _IN_A_LINE))
    return before + header + b"".join(rows) + after


def _field(value: float) -> bytes:
    """As many digits as fit."""
    for decimals in range(_WIDTH - 1, -1, -1):
        digits = f"{value:#.{decimals}f}".rstrip("0").rstrip(".")
        digits = re.sub(r"^(-?)0\.", r"\1.", digits)
        if len(digits) <= _WIDTH:
            return digits.rjust(_WIDTH).encode()
    raise ConfigError(f"{value:g} does not fit the {_WIDTH} characters that HEC-RAS gives a boundary value")
