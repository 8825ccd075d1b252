"""Who is asking, and what their request would do."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable data that is stored or sent between processes."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Caller(Record):
    """The door sets this; a request's arguments never do."""

    name: str
    is_person: bool = False  # typed the command themselves, so their paths need no permission


class Command(Record):
    program: str  # its name in the policy
    path: Path
    arguments: tuple[str, ...] = ()


class Effects(Record):
    """The policy judges these, a person sees them, and the run is held to them. Paths are absolute."""

    reads: tuple[Path, ...] = ()
    creates: tuple[Path, ...] = ()  # besides the files in the call's own new folder under runs/
    overwrites: tuple[Path, ...] = ()
    commands: tuple[Command, ...] = ()
    cpu_seconds: float = 0.0  # an estimate
    disk_bytes: int = 0  # an estimate
