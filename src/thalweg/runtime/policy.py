"""The user's policy file: what agents may do beyond the defaults."""

import hashlib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError

from thalweg.errors import ConfigError, FormatError
from thalweg.runtime.effects import Record
from thalweg.runtime.workspace import Workspace, real, user_folder

MAX_POLICY_BYTES = 1_000_000

Action = Literal["create", "overwrite", "execute", "exceed_budget", "create_worker"]


def _absolute(path: Path) -> Path:
    if not path.expanduser().is_absolute():
        raise ValueError("give the whole path, so that it means the same in every workspace")
    return path.expanduser()


WholePath = Annotated[Path, AfterValidator(_absolute)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Budget(Record):
    """For one job."""

    cpu_hours: Positive = 2.0
    disk_gb: Positive = 20.0

    @property
    def cpu_seconds(self) -> float:
        return self.cpu_hours * 3600

    @property
    def disk_bytes(self) -> int:
        return int(self.disk_gb * 1e9)


class Program(Record):
    path: WholePath
    version: str | None = None  # what it must say that it is
    needs: tuple[WholePath, ...] = ()  # folders that it must read when confined, such as its libraries


class Allowance(Record):
    """Approves an action ahead of time. It never lifts a denial."""

    action: Action
    target: str  # a pattern for the path, the program's name, or the tool that spends


Kind = Literal["filesystem", "network", "process"]
Reserved = Literal["overwrite_inputs", "create_worker", "exceed_budget"]


class GuardianPolicy(Record):
    """A model that may answer some questions in a person's place."""

    model: Annotated[str, Field(pattern=r"^[\w/-]+:\S+$", max_length=200)]  # provider:name
    kinds: tuple[Kind, ...] = ("filesystem",)
    also: tuple[Reserved, ...] = ()  # what otherwise stays with people, whatever its kind
    timeout_seconds: Annotated[float, Field(gt=0, le=15)] = 15.0


class Policy(Record):
    version: Literal[1] = 1
    read_only_roots: tuple[WholePath, ...] = ()
    protected: tuple[str, ...] = ()  # patterns, relative to the workspace or absolute
    budget: Budget = Budget()
    programs: dict[str, Program] = {}
    allow: tuple[Allowance, ...] = ()
    approval_hours: Positive = 24.0
    guardian: GuardianPolicy | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


def policy_path(workspace: Workspace) -> Path:
    """THALWEG_POLICY, or else policy.toml in the user's folder."""
    if not (named := os.environ.get("THALWEG_POLICY")):
        return user_folder() / "policy.toml"
    path = Path(named).absolute()
    if real(path).is_relative_to(workspace.root) or real(path.parent).is_relative_to(workspace.root):
        raise ConfigError(f"the policy {path} is inside the workspace, where an agent could change it")
    if not path.is_file():
        raise FormatError("THALWEG_POLICY names this file, which is absent", path)
    return path


def load_policy(path: Path) -> Policy:
    """The defaults if there is no file. A file that can't be understood stops everything."""
    if not path.exists():
        return Policy()
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise FormatError(f"a policy may be at most {MAX_POLICY_BYTES:,} bytes", path)
    try:
        return Policy.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise FormatError("; ".join(faults), path) from error
    except (ValueError, RecursionError) as error:
        hint = "the policy must be TOML, saved as UTF-8, with Windows paths in 'single quotes'"
        raise FormatError(f"{error}; {hint}", path) from error
