"""Looking through folders for the files that a caller may read, within a bound on time."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from thalweg.errors import DeniedError
from thalweg.runtime.judge import Judge
from thalweg.runtime.workspace import JOB_FILE, RUN_ID

MAX_ENTRIES, MAX_SECONDS = 50_000, 10.0  # of one search
_MAX_FOLDER_SHARE = 0.4  # of the entries, so that one huge folder doesn't hide its neighbours
_SOFTWARE = ("node_modules", "__pycache__", "site-packages")
_MAX_COMPARED = 200  # characters of a wrong path


@dataclass
class Search:
    """One search, breadth first, so that what it has no time for is what lies deepest.

    Unless it is `thorough`, it passes over hidden files, installed software and jobs' working copies.
    """

    judge: Judge
    thorough: bool = False
    entries: int = field(default_factory=lambda: MAX_ENTRIES)  # how many more it may look at
    seconds: float = MAX_SECONDS
    is_complete: bool = True

    def files(self, places: Iterable[Path], skip: Path | None = None) -> Iterator[Path]:
        """Each file in or under `places`, once, but for those under `skip`.

        Only the folders have been judged. Ask `may_name` before opening a file or telling of it.
        """
        tops = {each for each in places if skip not in (each, *each.parents)}
        waiting = deque(sorted((each for each in tops if tops.isdisjoint(each.parents)), key=_order))
        most, deadline = max(1, int(_MAX_FOLDER_SHARE * self.entries)), time.monotonic() + self.seconds
        while waiting:
            if self.entries <= 0 or time.monotonic() > deadline:
                self.is_complete = False
                return
            path = waiting.popleft()
            if os.path.isfile(path):  # noqa: PTH113 - Path's raises on a name that is too long
                yield path
            elif path != skip and self._may_enter(path):
                files, folders = self._contents(path, most)
                waiting.extendleft(reversed(files))
                waiting.extend(folders)
                self.entries -= len(folders)
                continue
            self.entries -= 1

    def may_name(self, path: Path) -> bool:
        """Whether the caller may read this file, and a reply can hold its name."""
        try:
            str(path).encode()
            return self.judge.may_read(path)
        except (UnicodeError, OSError):
            return False

    def _may_enter(self, folder: Path) -> bool:
        """The sandboxes are not asked, since a folder that they bar may hold one that they allow."""
        try:
            self.judge.check_policy_read(folder)
            return not folder.is_symlink() or folder == self.judge.workspace.runs
        except (DeniedError, OSError):
            return False

    def _contents(self, folder: Path, most: int) -> tuple[list[Path], list[Path]]:
        """A folder's files and its folders, in order. One that can't be opened has none."""
        try:
            with os.scandir(folder) as scan:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in islice(scan, most)}
                self.is_complete &= next(scan, None) is None
        except OSError:
            return [], []
        if not self.thorough:
            # Of a job's folders, only a calibrated project is something that it made.
            in_job = JOB_FILE in is_folder and RUN_ID.fullmatch(folder.name)
            is_folder = {
                name: answer
                for name, answer in is_folder.items()
                if not name.startswith((".", "~$"))
                and name not in _SOFTWARE
                and not (answer and in_job and not name.startswith("project"))
            }
        paths = sorted((folder / name for name in is_folder), key=_order)
        folders = [each for each in paths if is_folder[each.name]]
        return [each for each in paths if not is_folder[each.name]], folders


def _order(path: Path) -> tuple[int, str]:
    """By name, but for runs, of which the newest come first."""
    age = -int(path.name.replace("-", ""), 16) if RUN_ID.fullmatch(path.name) else 0
    return age, str(path)


def open_places(judge: Judge, folder: Path | None = None) -> list[Path]:
    """The parts of a folder, or of the workspace, that are open to the caller. There are none if it's absent.

    A folder that is barred raises DeniedError, whether or not it exists.
    """
    roots = [*judge.sandboxes.roots(), *judge.sandboxes.own_runs()]
    if folder is None:
        return roots
    place = judge.sandboxes.place(folder)
    is_inside = not judge.caller.chain or any(map(place.is_relative_to, roots))
    if is_inside and judge.may_read(folder) and place.exists():
        return [place]
    if inner := [root for root in roots if root.is_relative_to(place)]:
        return inner
    # An absent name would be judged as a file's, by its suffix.
    judge.check_policy_read(folder)
    judge.sandboxes.check(folder, size=None, writing=False)
    return []


def within_runs(judge: Judge, places: Sequence[Path]) -> list[Path]:
    """The parts of `places` that lie in runs/."""
    runs = judge.workspace.runs
    if any(map(runs.is_relative_to, places)):
        return [runs]
    return [each for each in places if each.is_relative_to(runs)]


class Suggester:
    """Finds the readable paths that a wrong one may have meant. It makes one short search."""

    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def nearest(self, wrong: str, folders: bool) -> Iterator[str]:
        """Files, or else folders that hold one, the likeliest first."""
        judge, search, beside = self._judge, self._search(), self._judge.workspace.locate(wrong).parent
        files = self._files
        if not beside.is_relative_to(judge.workspace.root) and judge.may_read(beside):
            files = [*takewhile(lambda each: each.parent == beside, search.files([beside])), *files]
        behind: defaultdict[str, list[Path]] = defaultdict(list)
        for file in files:
            behind[judge.workspace.relative(file.parent if folders else file).as_posix()].append(file)
        return (name for name in _ranked(wrong, behind) if any(map(search.may_name, behind[name])))

    @cached_property
    def _files(self) -> list[Path]:
        """Runs have a search of their own, so that neither they nor the user's files hide the other."""
        places = open_places(self._judge)
        own = list(self._search().files(places, skip=self._judge.workspace.runs))
        return [*own, *self._search().files(within_runs(self._judge, places))]

    def _search(self) -> Search:
        return Search(self._judge, entries=MAX_ENTRIES // 10, seconds=MAX_SECONDS / 5)


def _ranked(wrong: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that might have been meant by a wrong path, the likeliest first."""
    given = PurePosixPath(wrong[-_MAX_COMPARED:].replace("\\", "/").lower())
    likeness, scores = cache(_likeness), {}  # most stems and folders recur
    for name in names:
        path = PurePosixPath(name.lower())
        stem, is_same_type = likeness(path.stem, given.stem), path.suffix == given.suffix
        if given.name in path.parent.parts:  # a folder around it was given in its place
            stem, is_same_type = 2.0 if given.name == path.parent.name else 1.5, True
        if stem > 0.7 or is_same_type:
            scores[name] = stem + is_same_type + 0.5 * likeness(str(path.parent), str(given.parent))
    return sorted(scores, key=lambda name: -scores[name])


def _likeness(name: str, given: str) -> float:
    """How alike two names are, from 0 to 1."""
    return SequenceMatcher(None, name[-_MAX_COMPARED:], given).ratio()
