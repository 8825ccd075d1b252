"""list_files, read_file and write_file. Paths start at the workspace, as they do for every tool."""

import codecs
import os
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from thalweg.errors import ConfigError, DeniedError, FormatError, LimitError
from thalweg.runtime.effects import Record
from thalweg.runtime.judge import Judge
from thalweg.runtime.operation import Context, Operation, Reply
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request

PAGE_BYTES, MAX_PAGE_BYTES = 8_000, 100_000
PAGE_FILES = 100
MAX_SEARCHED = 50_000  # files and folders, in one listing
MAX_TEXT = 500_000  # characters


class ListRequest(Request):
    path: str | None = Field(None, description="A folder. Leave it out to see all that you may read.")
    pattern: str | None = Field(None, description="For names, such as *.srhhydro.")
    offset: Annotated[int, Field(ge=0, le=MAX_SEARCHED)] = 0


class Entry(Record):
    path: str
    bytes: int


class Listing(Record):
    files: list[Entry]
    next_offset: int | None


class ReadRequest(Request):
    path: str = Field(description="As list_files gives it.")
    offset: Annotated[int, Field(ge=0)] = Field(0, description="The last page's next_offset.")
    max_bytes: Annotated[int, Field(ge=4, le=MAX_PAGE_BYTES)] = PAGE_BYTES  # a character takes up to four


class Page(Record):
    text: str
    next_offset: int | None
    bytes: int  # of the whole file


class WriteRequest(Request):
    path: str = Field(description="With its folder, from the top of the workspace.")
    text: Annotated[str, Field(max_length=MAX_TEXT)]


def readable_files(judge: Judge, folders: Sequence[Path], pattern: str = "*") -> Iterator[Path]:
    """Each file in or under these that the caller may read, once and in order."""
    tops = set(folders)
    waiting = sorted((each for each in tops if tops.isdisjoint(each.parents)), reverse=True)
    for _ in range(MAX_SEARCHED):
        if not waiting:
            return
        path = waiting.pop()
        if path.is_file():
            if fnmatchcase(path.name.lower(), pattern.lower()) and judge.may_read(path):
                yield path
        elif _may_enter(judge, path):
            waiting += sorted(path.iterdir(), reverse=True)
    raise LimitError(
        f"there are over {MAX_SEARCHED:,} files and folders to look through; name a smaller folder"
    )


def _may_enter(judge: Judge, folder: Path) -> bool:
    """The sandboxes are not asked, since a folder that they bar may hold one that they allow."""
    if not folder.is_dir() or (folder.is_symlink() and folder != judge.workspace.runs):
        return False
    try:
        judge.check_policy_read(folder)
    except DeniedError:
        return False
    return os.access(folder, os.R_OK | os.X_OK)


def folders_under(judge: Judge, name: str | None) -> list[Path]:
    """The parts of a folder that are open to the caller. Of one that isn't, not even its absence is told."""
    roots = [*judge.sandboxes.roots(), *judge.sandboxes.own_runs()]
    if name is None or not name.strip():
        return roots
    given = judge.workspace.locate(name)
    folder = judge.sandboxes.place(given)
    if any(map(folder.is_relative_to, roots)) and judge.may_read(given) and folder.exists():
        return [folder]
    if inner := [root for root in roots if root.is_relative_to(folder)]:
        return inner
    # An absent name would be judged as a file's, by its suffix.
    judge.check_policy_read(given)
    judge.sandboxes.check(given, size=None, writing=False)
    raise FormatError("there is no such folder", Path(name))


def _plan_listing(request: ListRequest, planner: Planner) -> None:
    with planner.checking("path"):
        folders_under(planner.judge, request.path)


def _list(request: ListRequest, context: Context) -> Reply:
    root, end = context.workspace.root, request.offset + PAGE_FILES
    pattern = (request.pattern or "*").rpartition("/")[2]  # models write **/*.csv
    files = readable_files(context.judge, folders_under(context.judge, request.path), pattern)
    found = list(islice(files, request.offset, end + 1))
    entries = [
        Entry(
            path=(each.relative_to(root) if root in each.parents else each).as_posix(),
            bytes=each.stat().st_size,
        )
        for each in found[:PAGE_FILES]
    ]
    result = Listing(files=entries, next_offset=end if len(found) > PAGE_FILES else None)
    more = f"; for more, call again with offset {end}" if result.next_offset else ""
    return Reply(f"{len(entries)} {'file' if len(entries) == 1 else 'files'}{more}.", result)


def _plan_reading(request: ReadRequest, planner: Planner) -> None:
    with planner.checking("path"):
        size = planner.read(request.path).stat().st_size
        with planner.checking("offset"):
            if request.offset > size:
                raise ConfigError(f"the file has only {size:,} bytes")


def _read(request: ReadRequest, context: Context) -> Reply:
    path = context.read(request.path)
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(request.offset)
        data = file.read(request.max_bytes)
    if b"\0" in data:
        raise FormatError(
            "this is not UTF-8 text; for a result, use extract_result_metrics", Path(request.path)
        )
    is_last = request.offset + len(data) >= size
    text, used = codecs.utf_8_decode(data, "replace", is_last)  # half a character waits for the next page
    end = request.offset + used
    page = Page(text=text.removeprefix("\ufeff"), next_offset=None if is_last else end, bytes=size)
    rest = "the end of the file" if is_last else f"for the rest, call again with offset {end}"
    return Reply(f"Bytes {request.offset} to {end} of {size}; {rest}.", page)


def _plan_writing(request: WriteRequest, planner: Planner) -> None:
    with planner.checking("path"):
        size = len(request.text.encode())
        planner.write(request.path, size)
        planner.spend(disk_bytes=size)


def _write(request: WriteRequest, context: Context) -> Reply:
    with tempfile.TemporaryDirectory(prefix="thalweg-") as scratch:
        draft = Path(scratch, "draft")
        size = draft.write_bytes(request.text.encode())
        path = context.publish(draft, request.path)
    entry = Entry(path=context.workspace.show(path), bytes=size)
    return Reply(f"Wrote {entry.path}.", entry, files=[("file", path)])


LIST_FILES = Operation(
    name="list_files",
    description="The files that you may read, in a folder and all under it. Other tools take these paths.",
    request=ListRequest,
    result=Listing,
    plan=_plan_listing,
    run=_list,
    read_only=True,
)
READ_FILE = Operation(
    name="read_file",
    description="A page of a text file.",
    request=ReadRequest,
    result=Page,
    plan=_plan_reading,
    run=_read,
    read_only=True,
)
WRITE_FILE = Operation(
    name="write_file",
    description="Save a whole text file in a read-write sandbox. Its folder is made if need be.",
    request=WriteRequest,
    result=Entry,
    plan=_plan_writing,
    run=_write,
)
