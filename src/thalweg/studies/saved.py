"""Reading back the findings that a calibration or an ensemble saved."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from thalweg.errors import FormatError
from thalweg.formats.paths import read_bytes

MAX_BYTES = 200_000_000
CALIBRATION, CALIBRATION_VERSION = "thalweg-calibration", 1  # the stamp of a calibration.json

_Findings = TypeVar("_Findings")


class _Stamp(BaseModel):
    format: str = ""
    version: int


def is_calibration(path: Path) -> bool:
    """Whether a findings file is a calibration's, and not an ensemble's."""
    return _parse(path, _Stamp).format == CALIBRATION


def read_findings(path: Path, kind: type[_Findings], version: int) -> _Findings:
    """Read a findings file as the type `kind`. One in a format newer than `version` is refused."""
    if (found := _parse(path, _Stamp).version) > version:
        raise FormatError(
            f"it has format {found}, and this Thalweg reads up to {version}; upgrade Thalweg", path
        )
    return _parse(path, kind)


def _parse(path: Path, kind: type[_Findings]) -> _Findings:
    try:
        return TypeAdapter(kind).validate_json(read_bytes(path, MAX_BYTES).decode("utf-8-sig", "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise FormatError(
            f"these are not the findings of a calibration or an ensemble ({cause})", path
        ) from error
