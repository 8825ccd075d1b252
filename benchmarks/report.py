"""How long a report takes to write and how large it is, on real results and on a million cells.

python -m benchmarks.report [RESULT[=PROJECT] ...]

Each time is set against drawing the same result's depth map as a PNG. With Playwright and Chromium at
hand, the time until the page has drawn its map is given too.
"""

import importlib.util
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.opening import square
from thalweg import draw_depth_map, open_case, open_solution, run_report, write_report
from thalweg.model import Case, Frame, Solution


def noisy_flood(case: Case, times: int) -> Solution:
    """Wet everywhere and different in every cell, so that nothing compresses."""
    mesh = case.mesh

    def frame(index: int) -> Frame:
        random = np.random.default_rng(index)
        level, velocity = 101 + random.random(mesh.cell_count), random.random((mesh.cell_count, 2))
        return Frame.at_level(mesh, level, velocity)

    return Solution(
        mesh, 60.0 * np.arange(1, times + 1), frame, "noise", name="Noise", manning_n=case.manning_n
    )


def opening_time(page: Path) -> str:
    if not (shutil.which("chromium") and importlib.util.find_spec("playwright")):
        return ""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[data-drawn]")
        return f", opens in {tab.evaluate('performance.now()') / 1000:.1f} s"


def measure(solution: Solution, case: Case | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        page = write_report(run_report(solution, case), Path(folder, "report.html"))
        written = time.perf_counter()
        draw_depth_map(solution, Path(folder, "depth.png"))
        ratio = (written - start) / (time.perf_counter() - written)
        print(
            f"{solution.name:<12}{solution.mesh.cell_count:>10,} cells{len(solution.times):>5} times"
            f"{page.stat().st_size / 1e6:6.1f} MB{written - start:6.2f} s "
            f"({ratio:.1f} x a PNG){opening_time(page)}"
        )


def main() -> None:
    for argument in sys.argv[1:]:
        result, _, project = argument.partition("=")
        case = open_case(project) if project else None
        measure(open_solution(result, case), case)
    case = square(1000)
    measure(noisy_flood(case, times=6), case)


if __name__ == "__main__":
    main()
