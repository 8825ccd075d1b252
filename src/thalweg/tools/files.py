"""find_files, read_file and write_file. Paths start at the workspace, as they do for every tool."""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from thalweg.errors import ConfigError, FormatError, listing
from thalweg.formats.kinds import Kind, kind_by_name, kind_of
from thalweg.formats.tabular.sheet import decode
from thalweg.runtime.effects import Record
from thalweg.runtime.operation import Context, Reply, tool
from thalweg.runtime.planner import Planner
from thalweg.runtime.requests import Request
from thalweg.runtime.search import MAX_ENTRIES, Search, within_runs

PAGE_BYTES, MAX_PAGE_BYTES = 8_000, 100_000
SMALL_BYTES = 2_000_000  # a larger file is taken for UTF-8, since telling its encoding needs all of it
PAGE_FILES = 100
MAX_TEXT = 500_000  # characters

_NEXT = "The last page's next_offset."

Sought = Literal["project", "model_file", "result", "table", "terrain", "gis", "geometry", "any"]


class FindRequest(Request):
    path: str | None = Field(None, description="A folder. Default: the workspace.")
    kind: Sought | None = Field(None, description="Default: all known kinds.")
    pattern: str | None = Field(None, description="For names, such as *.md.")
    offset: Annotated[int, Field(ge=0, le=2 * MAX_ENTRIES)] = Field(0, description=_NEXT)


class ListRequest(FindRequest):
    kind: Sought | None = Field("any", description="Only files of this kind.")


class Entry(Record):
    path: str
    kind: Kind
    bytes: int


class Listing(Record):
    files: list[Entry]
    next_offset: int | None
    complete: bool  # false if the folder was too large to search to the end


class ReadRequest(Request):
    path: str = Field(description="As find_files lists.")
    offset: Annotated[int, Field(ge=0)] = Field(0, description=_NEXT)
    # A character takes up to four bytes.
    max_bytes: Annotated[int, Field(ge=4, le=MAX_PAGE_BYTES)] = Field(PAGE_BYTES, description="Of a page.")


class Page(Record):
    text: str
    next_offset: int | None
    bytes: int  # of the whole file


class WriteRequest(Request):
    path: str = Field(description="With its folder, from the top of the workspace.")
    text: Annotated[str, Field(max_length=MAX_TEXT)] = Field(description="All that the file is to hold.")


class Written(Record):
    path: str
    bytes: int


def _plan_finding(request: FindRequest, planner: Planner) -> None:
    with planner.checking("path"):
        planner.places_in(request.path)


@tool(Listing, _plan_finding, read_only=True)
def find_files(request: FindRequest, context: Context) -> Reply:
    """List projects, model files, results, tables, terrain and GIS files, with paths for the other tools.
    Needs no argument. A project or model_file is a `case`.
    """
    # The user's own files come first, by kind. Those of runs follow, the newest first.
    judge, end = context.judge, request.offset + PAGE_FILES
    places = Planner(judge).places_in(request.path)
    searches = [Search(judge, thorough=request.kind == "any") for _ in range(2)]
    own = _entries(request, searches[0], searches[0].files(places, skip=judge.workspace.runs))
    of_runs = _entries(request, searches[1], searches[1].files(within_runs(judge, places)))
    in_order = sorted(
        own, key=lambda each: (0 if request.kind else get_args(Kind).index(each.kind), each.path)
    )
    found = list(islice(chain(in_order, of_runs), request.offset, end + 1))
    result = Listing(
        files=found[:PAGE_FILES],
        next_offset=end if len(found) > PAGE_FILES else None,
        complete=all(each.is_complete for each in searches),
    )
    return Reply(_told(request, result, context), result)


def _entries(request: FindRequest, search: Search, files: Iterator[Path]) -> Iterator[Entry]:
    """Those of `files` that the request asks for and the caller may read."""
    pattern = (request.pattern or "*").replace("\\", "/").rpartition("/")[2].lower()  # models write **/*.csv
    if not {"*", "?"} & set(pattern):
        pattern = f"*{pattern.replace('[', '[[]')}*"
    kinds: Sequence[str | None] = [request.kind]
    if request.kind in (None, "any"):
        kinds = [each for each in get_args(Kind) if each != "other" or request.kind or request.pattern]
    for path in files:
        is_likely = fnmatchcase(path.name.lower(), pattern) and kind_by_name(path) in (None, *kinds)
        if is_likely and search.may_name(path) and (kind := kind_of(path)) in kinds:
            with suppress(OSError):  # removed meanwhile
                name = search.judge.workspace.relative(path)  # by no link, since its target may be barred
                yield Entry(path=name.as_posix(), kind=kind, bytes=path.stat().st_size)


def _told(request: FindRequest, result: Listing, context: Context) -> str:
    count, judge = len(result.files), context.judge
    parts = [f"{count} {'file' if count == 1 else 'files'}."]
    if result.next_offset:
        parts.append(f"For more, call again with offset {result.next_offset}.")
    if not result.complete:
        parts.append("There was too much to search it all; give a smaller folder as path.")
    if not count and request.kind != "any":
        parts.append('The kind "any" lists every file.')
    if not (request.path or judge.caller.chain) and (roots := judge.policy.read_only_roots):
        parts.append(f"These folders may be searched too: {listing(roots, 10)}.")
    return " ".join(parts)


def _plan_reading(request: ReadRequest, planner: Planner) -> None:
    with planner.checking("path"):
        planner.read(request.path)


@tool(Page, _plan_reading, read_only=True)
def read_file(request: ReadRequest, context: Context) -> Reply:
    """A page of a text file, or a .png map."""
    # Offsets count the bytes of the text as UTF-8.
    path = context.read(request.path)
    size = path.stat().st_size
    if path.suffix.lower() == ".png":  # a door that can show pictures shows an Outcome's first map
        return Reply("This is a picture.", Page(text="", next_offset=None, bytes=size), files=[("map", path)])
    not_text = FormatError("this is not text; for a result, use extract_result_metrics", Path(request.path))
    try:
        file = BytesIO(decode(path.read_bytes(), path).encode()) if size <= SMALL_BYTES else path.open("rb")
    except FormatError:
        raise not_text from None
    with file:
        if request.offset > (size := file.seek(0, os.SEEK_END)):
            raise ConfigError(f"offset: the file has only {size:,} bytes")
        file.seek(request.offset)
        data = file.read(request.max_bytes)
    if b"\0" in data:
        raise not_text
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


@tool(Written, _plan_writing)
def write_file(request: WriteRequest, context: Context) -> Reply:
    """Save a whole text file in a read-write sandbox. Its folder is made if need be."""
    draft = context.output("draft")
    size = draft.write_bytes(request.text.encode())
    path = context.publish(draft, request.path)
    entry = Written(path=context.workspace.show(path), bytes=size)
    return Reply(f"Wrote {entry.path}.", entry, files=[("file", path)])


# Workers' files and journals know the tool by this name too.
list_files = replace(
    find_files,
    name="list_files",
    description="The files that you may read, in a folder and all under it. Other tools take these paths.",
    request=ListRequest,
)
