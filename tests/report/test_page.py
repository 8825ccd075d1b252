"""The page in a browser, on a flood whose every value is known."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256

import h5py
import numpy as np
import pytest

from tests.browser import is_firefox
from tests.formats.ras.plan_files import write_plan
from tests.synthetic import flood, slope
from tests.tools import reach
from thalweg import (
    Frame,
    UnitSystem,
    Varied,
    comparison_report,
    open_case,
    open_solution,
    run_ensemble,
    run_report,
    simulate,
    write_ensemble,
    write_report,
    write_ugrid,
)
from thalweg.analysis.comparison import compare
from thalweg.analysis.layers import CHANCE
from thalweg.analysis.wet_area import wet_areas
from thalweg.model import Material, Monitor
from thalweg.report import map_data
from thalweg.report.ensemble import ensemble_report

HOSTILE = "<script>alert(1)</script>'\"></div><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture
def show(page, tmp_path):
    """Anything in the console, such as a breach of the page's policy, fails the test, as does any request."""
    faults, path = [], tmp_path / "report.html"
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append("a script ran"), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_page(report):
        path.unlink(missing_ok=True)
        page.goto(write_report(report, path).as_uri())
        page.wait_for_selector("body[data-drawn]")

    yield open_page
    assert not faults


def point(page, across):
    """On the middle row of the map, a share of the way across it."""
    page.locator("#canvas").scroll_into_view_if_needed()
    box = page.locator("#canvas").bounding_box()
    return box["x"] + across * box["width"], box["y"] + 0.45 * box["height"]


def read_out(page, within="#hover"):
    words = page.locator(f"{within} > *").all_text_contents() if page.is_visible(within) else []
    return dict(zip(words[::2], words[1::2], strict=True))


def hover(page, across):
    page.evaluate("new Promise(requestAnimationFrame)")
    page.mouse.move(*point(page, across))
    return read_out(page)


def text_sizes(page, selector):
    """In pixels as drawn, after any zoom or scaling."""
    return page.locator(selector).evaluate_all("""all => all.map(text => {
        const svg = text.ownerSVGElement;
        const scale = svg ? svg.getBoundingClientRect().width / svg.viewBox.baseVal.width
            : text.currentCSSZoom;
        return parseFloat(getComputedStyle(text).fontSize) * scale;
    })""")


def on_paper(page):
    """Firefox can't emulate paper, so there the rules for paper and screen are swapped."""
    if not is_firefox(page):
        return page.emulate_media(media="print")
    return page.evaluate("""() => {
        window.matchMedia = query => ({ matches: query === "print" });
        for (const { media } of document.styleSheets[0].cssRules) {
            if (media) media.mediaText = media.mediaText === "print" ? "all" : "not all";
        }
    }""")


def drag(page, start, end):
    page.mouse.move(*point(page, start))
    page.mouse.down()
    page.mouse.move(*point(page, end))
    page.mouse.up()


def test_the_map_reads_each_cell_at_each_time_and_moves(page, show):
    show(run_report(flood(slope())))
    peak = hover(page, 0.15)
    assert (peak["Depth"], peak["Water level"], peak["Speed"]) == ("3.500 m", "5.000 m", "5.00 m/s")
    assert (peak["Bed"], peak["Hazard class"][:2]) == ("1.500 m", "H6")
    assert hover(page, 0.75)["Water"] == "none"
    page.locator("#time").fill("1")
    assert hover(page, 0.15)["Depth"] == "0.500 m"
    page.get_by_role("button", name="Speed", exact=True).click()
    assert "Speed (m/s), at 1 h" in page.inner_text("#legend")
    page.click("#zoom-in")
    assert hover(page, 0.2)["Bed"] == "3.500 m"
    drag(page, 0.2, 0.6)
    assert hover(page, 0.2)["Bed"] == "1.500 m"

    page.click("#zoom-fit")
    page.click("#cut")
    drag(page, 0.05, 0.95)
    page.locator("#section svg").first.hover(position={"x": 130, "y": 100})
    assert page.locator("#section .tip b").all_text_contents()[1:] == ["2.00", "0.50"]
    on_paper(page)
    assert page.is_visible("#legend") and not page.is_visible(".controls")


def test_names_stay_text(page, show):
    case = reach.reach()
    boundaries = tuple(replace(each, name=HOSTILE) for each in case.boundaries)
    materials = (Material(1, HOSTILE, 0.03), *case.materials[1:])
    case = replace(case, boundaries=boundaries, materials=materials)
    gauge = Monitor("boundary", boundaries[0].id, np.arange(2.0), {"discharge": np.ones(2)})
    show(run_report(replace(reach.flood(case), name=HOSTILE, engine=HOSTILE, monitors=(gauge,)), case))
    assert page.inner_text("h1") == HOSTILE
    assert HOSTILE in page.locator("td").all_text_contents()
    assert HOSTILE in page.locator(".series span").all_text_contents()
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


def test_a_large_result_is_thinned_and_says_so(page, show, monkeypatch):
    monkeypatch.setattr(map_data, "MOST_CELLS", 1000)
    monkeypatch.setattr(map_data, "MOST_VALUES", 20_000)
    show(run_report(flood(slope(100, 40), levels=np.linspace(1, 50, 30), units=UnitSystem.US)))
    note = page.inner_text("#map .note")
    assert "thinned from 4,001 cells" in note and "of the 30 stored times" in note
    read = hover(page, 0.3)
    assert read["Water level"] == "164.042 ft"
    assert float(read["Bed"].split()[0]) * 0.3048 == pytest.approx(float(read["x"]) / 10, abs=2)


def test_a_comparison_shows_the_rise_and_the_new_water(page, show):
    show(comparison_report(compare(flood(slope(), (3.0,)), flood(slope(), (4.0,)))))
    assert page.inner_text(".headlines .fail dd >> nth=0").strip() == "Rise"
    assert hover(page, 0.15)["Change in water level"] == "1.000 m"
    assert hover(page, 0.35)["Change in extent"] == "Newly wet"


def test_a_dry_result_has_a_report(page, show):
    show(run_report(flood(slope(), (0.0,))))
    assert hover(page, 0.5)["Water"] == "none"


@pytest.mark.slow
def test_a_cell_is_coloured_over_its_wet_share(page, show, tmp_path):
    plan = open_solution(write_plan(tmp_path / "a.p01.hdf"))
    mesh = plan.mesh
    levels = [mesh.bed + depth for depth in (0.2, 0.7, 2)]
    show(run_report(replace(plan, read_frame=lambda at: Frame.at_level(mesh, levels[at]), read_peaks=None)))
    page.uncheck("#show-marks")
    blue_share = """async () => {
        await new Promise(requestAnimationFrame);
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
        const drawn = new Uint32Array(data.buffer).filter(pixel => pixel);
        return drawn.filter(pixel => ((pixel >> 16) & 255) > (pixel & 255)).length / drawn.length;
    }"""
    shares = [wet_areas(mesh, level).sum() / mesh.areas.sum() for level in levels]
    assert shares[0] < 0.5
    for view, share in enumerate(shares, 1):
        page.locator("#time").fill(str(view))
        assert page.evaluate(blue_share) == pytest.approx(share, abs=0.02)
        assert hover(page, 0.45)["Wet part"] == f"{share:.0%}"

    low, high = (
        replace(plan.only([0]), read_frame=lambda _, level=each: Frame.at_level(mesh, level))
        for each in levels[:2]
    )
    show(comparison_report(compare(low, high, "last")))
    page.uncheck("#show-marks")
    for layer, share in {"Existing level": shares[0], "Change in extent": shares[1]}.items():
        page.click(f"#layers :text-is('{layer}')")
        assert hover(page, 0.45)["Wet part"] == f"{share:.0%}"
    assert page.evaluate(blue_share) == pytest.approx(shares[1], abs=0.02)


@pytest.mark.slow
def test_the_read_out_follows_the_slider_under_a_still_pointer(page, show):
    show(run_report(flood(slope())))
    page.locator("#time").fill("1")
    assert hover(page, 0.15)["Depth"] == "0.500 m"
    page.keyboard.press("ArrowRight")
    assert read_out(page)["Depth"] == "3.500 m"


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 640])
def test_on_a_phone_a_tap_reads_out_within_the_window_and_text_keeps_its_size(browser, tmp_path, width):
    gauge = Monitor("point", 1, np.arange(2.0), {"wse": np.ones(2)}, "Below_the_old_mill_" * 5)
    path = write_report(run_report(flood(slope(), monitors=(gauge,))), tmp_path / "report.html")
    with browser.new_context(viewport={"width": width, "height": 800}, has_touch=True) as context:
        page = context.new_page()
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        tap = page.click if is_firefox(page) else page.tap  # Playwright sends Firefox no touch
        chart = "figure:has-text('Level at points')"
        for target, tip in ("#canvas", "#hover"), (f"{chart} svg", f"{chart} .tip"):
            for across in 0.15, 0.45, 0.8:
                tap(target, position={"x": across * (width - 32), "y": 140})
                box = page.locator(tip).bounding_box()
                assert read_out(page, tip) and 0 <= box["x"] <= width - box["width"]
        assert page.locator("html").evaluate("all => all.scrollWidth - all.clientWidth") == 0
        assert min(text_sizes(page, "svg text, #legend span")) > 10.9


@pytest.mark.slow
def test_on_a_phone_the_read_out_leaves_the_map_clear_and_the_slider_still(page, show):
    page.set_viewport_size({"width": 390, "height": 800})
    show(run_report(flood(slope())))
    page.locator("#canvas").scroll_into_view_if_needed()
    canvas, slider = (page.locator(each).bounding_box() for each in ("#canvas", "#time"))
    assert "Depth" in hover(page, 0.15)
    tip, spot = (page.locator(each).bounding_box() for each in ("#hover", "#spot"))
    assert canvas["y"] + canvas["height"] < tip["y"] < canvas["y"] + 640 - tip["height"]
    assert spot["x"] < canvas["x"] + 0.15 * canvas["width"] < spot["x"] + spot["width"]
    assert page.locator("#time").bounding_box() == slider


@pytest.mark.slow
def test_on_paper_text_is_7_points_and_a_long_name_leaves_room_for_n(page, show):
    case = reach.reach()
    case = replace(case, materials=(Material(1, "Developed_open_space_" * 8, 0.03), *case.materials[1:]))
    show(run_report(reach.flood(case), case))
    on_paper(page)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.set_viewport_size({"width": 688, "height": 1000})
    table = page.locator("table:has-text('Developed')").bounding_box()
    assert table["width"] < 688 / 2 and table["x"] + table["width"] < 689
    assert min(text_sizes(page, "svg text, #legend span, .series span, th, td, .check small")) > 7 * 96 / 72


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.02, 0.5, 0.98])
def test_on_a_phone_a_long_label_stays_on_the_map_and_clear_of_its_buttons(page, show, share):
    page.set_viewport_size({"width": 390, "height": 800})
    page.add_init_script("""CanvasRenderingContext2D.prototype.roundRect = (left, top, width) => {
        window.label = [left, left + width];
    }""")
    report, mesh = run_report(flood(slope())), slope()
    mark = map_data.Mark("Deepest where only Thalweg is wet", np.array([[100 * share, 39.0]]))
    layer = map_data.MapLayer("Bed", "m", CHANCE, [mesh.bed])
    show(replace(report, map=map_data.MapData(mesh, UnitSystem.SI).with_layers([layer], marks=[mark])))
    left, right = page.evaluate("label")
    assert 0 < left < right < page.locator(".zoom").bounding_box()["x"] - 16


@pytest.mark.slow
def test_new_water_leads_a_comparison_and_is_on_its_opening_map(page, show, tmp_path):
    mesh, paths = slope(), [tmp_path / role / "result.nc" for role in ("a", "b")]
    pond = np.where(np.isclose(mesh.bed, 7.5), 9.26, 3.005)
    for path, level in zip(paths, (3.0, pond), strict=True):
        path.parent.mkdir()
        write_ugrid(flood(mesh, (level,)), path)
    show(comparison_report(compare(*map(open_solution, paths))))
    assert page.locator(".headlines dd").all_inner_texts()[:3] == ["Rise", "1.76 m", "0.005 m"]
    assert hover(page, 0.75)["Change in water level"] == "1.760 m"
    for role in "Existing result", "Proposed result":
        assert "result.nc" in page.inner_text(f"tr:has(td:text-is('{role}'))")


@pytest.mark.slow
def test_two_engines_go_by_their_names(page, show):
    theirs = replace(flood(slope(), (3.0,)), engine="SRH-2D")
    ours = replace(flood(slope(), (4.0,)), engine="Thalweg 0.2.0")
    show(comparison_report(compare(theirs, ours)))
    read = hover(page, 0.35)
    assert (read["Change in extent"], read["Thalweg level"]) == ("Wet only in Thalweg", "4.00 m")
    assert "Checks of the SRH-2D run" in page.inner_text("nav")
    assert not re.search("existing|proposed|newly", page.inner_text("body"), re.IGNORECASE)


@pytest.mark.slow
def test_no_change_stands_out_from_the_background(page, show):
    show(comparison_report(compare(flood(slope()), flood(slope()))))
    pixel = "canvas.getContext('2d').getImageData(0.15 * canvas.width, 0.3 * canvas.height, 1, 1).data"
    red, _, blue, opacity = page.evaluate(f"[...{pixel}]")
    assert red <= blue < 215 and opacity == 255


@pytest.mark.slow
def test_hazard_classes_have_their_meanings_and_a_section_follows_the_layer(page, show):
    show(run_report(flood(slope())))
    page.click("#cut")
    drag(page, 0.05, 0.95)
    for layer, axes in ("Speed", ["Level (m)", "Speed (m/s)"]), ("Water level", ["Level (m)"]):
        page.get_by_role("button", name=layer, exact=True).click()
        assert [
            each.get_attribute("aria-label") for each in page.locator("#section svg:visible").all()
        ] == axes
    page.get_by_role("button", name="Hazard class").click()
    assert "H2 Unsafe for small vehicles" in page.inner_text("#legend")
    assert "H6" in page.locator("#section svg text").all_text_contents()


@pytest.mark.slow
def test_a_place_is_reached_by_its_coordinates(page, show):
    mesh = slope()
    show(run_report(flood(replace(mesh, nodes=mesh.nodes + np.array([412_000, 1_802_000])))))

    def go(text):
        page.fill("#place", text)
        page.press("#place", "Enter")
        page.evaluate("new Promise(requestAnimationFrame)")
        return page.evaluate("place.validationMessage") or read_out(page)["Bed"]

    assert go("412015, 1802025") == "1.500 m"
    assert go("412025.5,1802025") == "2.500 m"
    assert go("(412,035.0; 1,802,025.0)") == "3.500 m"
    for text in "1802025 412015", "412015,5 1802025,5", "412015", "":
        assert go(text).startswith("Give x from 412,000 to 412,100")
    assert go("412045\t1802025") == "4.500 m"


@pytest.mark.slow
def test_times_and_shares_are_rounded_and_areas_have_one_unit(page, show):
    solution = replace(flood(slope(), units=UnitSystem.US), times=300.0 * np.arange(1, 4))
    show(report := run_report(replace(solution, mesh=replace(solution.mesh, nodes=10 * solution.mesh.nodes))))
    assert report.map["views"][1:] == ["at 0.083 h", "at 0.167 h", "at 0.25 h"]
    assert "ft²" in page.inner_text(".headlines") and "acres" not in page.inner_text("body")
    assert not re.search(r"ft[23]", page.inner_text("body"))
    drawn = map_data.MapData(solution.mesh, solution.units)
    chance = map_data.MapLayer("Chance", "%", CHANCE, [100 * (6 - solution.mesh.bed // 5) / 7])
    show(replace(report, map=drawn.with_layers([chance])))
    assert hover(page, 0.15)["Chance"] == "85.7 %"


@pytest.mark.slow
def test_a_calibration_sets_apart_marks_of_weight_0_and_hashes_what_it_saved(page, tmp_path):
    agent = reach.Agent(reach.furnish(tmp_path))
    (tmp_path / "marks.csv").write_text("name,x,y,wse,weight\npier,15,5,102.05,1\nfence,55,5,104,0\n")
    free = {"kind": "manning_n", "material": 1, "min": 0.02, "max": 0.08}
    request = {"observations": "marks.csv", "parameters": [free], "max_simulations": 5, "out": "runs/fit"}
    with ThreadPoolExecutor() as pool:  # away from Playwright's event loop
        pool.submit(agent.get, "run_calibration", case=reach.CASE, **request).result()
    page.goto((tmp_path / "runs/fit/report.html").as_uri())
    page.wait_for_selector("body[data-drawn]")
    names = page.locator("table:has-text('the worst first') td:first-child").all_text_contents()
    assert names == ["pier", "fence (not fitted)"]
    assert "Not fitted" in page.locator(".series span").all_text_contents()
    for role, name in ("Calibrated project", "runs/fit/project"), ("Project before calibration", "m"):
        digest = sha256((tmp_path / name / "Reach.srhhydro").read_bytes()).hexdigest()
        assert page.inner_text(f"tr:has-text('{digest}') td") == role


def listed(page, chapter, name):
    """The rest of the row that names an input."""
    section = page.locator(f"section:has(h2:text-is('{chapter}'))")
    return section.locator(f'td:text-is("{name}") ~ td').all_text_contents()


@pytest.mark.slow
def test_the_inputs_listed_are_the_runs_though_the_project_was_edited_since(page, show, tmp_path):
    case = reach.reach().with_settings(end_time=600, output_interval=300)
    edited = case.with_manning_n(1, 0.05).with_inflow(1, 7, "m3/s").with_settings(output_interval=60)
    write_ugrid(simulate(case, threads=1), tmp_path / "copy.nc")
    existing = open_solution(tmp_path / "copy.nc")
    show(comparison_report(compare(existing, simulate(edited, threads=1), cases=(edited, edited))))
    assert listed(page, "Inputs of the existing run", "channel") == ["0.03", "50"]
    assert listed(page, "Inputs of the existing run", "inflow") == ["10 to 20 m³/s"]
    assert listed(page, "Inputs of the existing run", "Stored every") == ["5 min"]
    assert listed(page, "Inputs of the proposed run", "channel") == ["0.05", "50"]
    assert "The existing run: The result was computed with other Manning's n" in page.inner_text(".warnings")
    show(run_report(existing))
    assert listed(page, "Inputs", "channel") == ["0.03", "50"]


@pytest.mark.slow
def test_an_ensemble_lists_its_own_inputs_though_the_project_was_edited_since(page, show, tmp_path):
    case = reach.reach().with_manning_n(1, 0.035)
    varied = Varied("manning_n", 2, [0.05, 0.06])
    ensemble = run_ensemble(case, [varied], evaluate=lambda trials: (reach.flood(case) for _ in trials))
    files = write_ensemble(ensemble, tmp_path)
    for project in None, reach.reach().with_manning_n(1, 0.09):
        show(ensemble_report(files["findings"], files["statistics"], files["members"], project))
        assert listed(page, "Inputs", "channel") == ["0.035", "50"]
        assert "0.035" in page.inner_text("section:has(h2:text-is('Edits'))")


@pytest.mark.slow
def test_a_result_with_no_record_lists_no_project_that_differs_from_it(page, show):
    case = reach.reach()
    show(run_report(reach.flood(case), case))
    assert "From the project as it is now" in page.inner_text("main")
    show(run_report(reach.flood(case), case.with_manning_n(1, 0.05)))
    assert not listed(page, "Inputs", "channel") and "not listed" in page.inner_text(".warnings")


@pytest.mark.slow
def test_a_hec_ras_result_that_starts_wet_is_not_said_to_start_dry(page, show, data, tmp_path):
    path = shutil.copyfile(data / "ras/tiny-505/temp.p01.hdf", tmp_path / "temp.p01.hdf")
    with h5py.File(path, "r+") as file:
        start = file.require_group("Event Conditions/Unsteady/Initial Conditions")
        start.attrs["Startup Mode"] = np.bytes_("Restart File")
    solution, case = open_solution(path), open_case(path)
    show(run_report(solution, case))
    assert listed(page, "Inputs", "The project's start")[0].startswith("from a restart file")
    show(run_report(solution, replace(case, unsupported=()).with_settings(warm_up=7200)))
    assert listed(page, "Inputs", "The project's start") == ["dry, then a warm-up of 2 h"]
