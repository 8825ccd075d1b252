"""Stand-ins for outside programs: shell scripts, of which SRH-2D's replay the outputs of its real runs."""

import json
import os
import shlex
import time
from contextlib import suppress

import psutil
import pytest

from tests.conftest import need
from thalweg.runtime import confinement

posix_only = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")

PREPARE = (
    'echo "$@" > arguments.txt; echo input > "$CASE.DAT"; echo " SRH-Pre 3.6.5 is successfully executed"'
)
REPLAY = 'for end in OUT.dat INF.dat TSO.dat XMDFC.h5; do cat "$REAL"/*_$end > "${CASE}_$end"; done'
# A child, an orphan, and an orphan in a session of its own.
HANG = "sleep 45 & (sleep 45 &); (setsid sleep 45 &); touch hanging; wait"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def allowlist(user_folder, extra="", **programs):
    """Write a policy. Each program is a dict of its keys."""
    tables = (
        f"[programs.{name}]\n"
        + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in keys.items())
        for name, keys in programs.items()
    )
    (user_folder / "policy.toml").write_text("".join(tables) + extra)


def install_srh2d(user_folder, folder, real, case, *, pre=PREPARE, solver=REPLAY, extra="", **solver_keys):
    """`real` is the folder of a real run, and `case` the stem of the files to write."""
    names = f"REAL={shlex.quote(str(real))} CASE={shlex.quote(case)}\n"
    allowlist(
        user_folder,
        extra,
        srh2d_pre={"path": script(folder / "srh2dpre", names + pre)},
        srh2d={"path": script(folder / "srh2d", names + solver), "needs": [real], **solver_keys},
    )


def need_bubblewrap():
    need(confinement.find_confinement().bubblewrap, "a working bubblewrap")


def working_in(folder):
    """The living processes whose current folder is under `folder`."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)):
                found.append(process)
    return found


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def install_hecras(user_folder, folder, replayed, *, extra="", version=None, **bodies):
    """Each body is a program's script, in which $REAL is the folder `replayed`."""
    keys = {"needs": [replayed]} | ({"version": version} if version else {})
    start = f'REAL={shlex.quote(str(replayed))}; printf "%s\\n" "$@" >> arguments.txt\n'
    programs = {name: {"path": script(folder / name, start + body), **keys} for name, body in bodies.items()}
    allowlist(user_folder, extra, **programs)
