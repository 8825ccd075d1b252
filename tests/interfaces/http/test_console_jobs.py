"""The console's jobs and reports, in a browser, as the workspace changes under them."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.interfaces.http.conftest import press
from tests.interfaces.models import CASE, GATED, ROUGHER
from tests.runtime.jobs.kit import until
from thalweg.interfaces.cli.terminal import AGENT, PERSON
from thalweg.runtime.credentials import credential
from thalweg.runtime.jobs.ledger import ledger_path
from thalweg.runtime.jobs.store import Job

pytestmark = pytest.mark.slow


def run(gate, **request):
    arguments = ("run_single_simulation", {"case": CASE, **request}, PERSON)
    if (outcome := gate.call(*arguments, attached=True)).status == "needs_approval":
        gate.decide(outcome.result["approval"]["id"], True, "test")
        outcome = gate.call(*arguments, attached=True)
    assert outcome.status == "succeeded", outcome.message
    return outcome.job_id


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_job_offers_only_the_files_that_are_still_its_own(page, sign_in, gate, root):
    outputs = {"out": "final", "map": True, "report": True}
    offers = page.locator("img.map, a:text('Open report'), .file:has-text('final/')")
    run(gate, **outputs)
    sign_in(credential("approver"))
    expect(offers).to_have_count(5)
    # A map that came out the same to the byte would still be the older job's own.
    newer = run(gate, set=[{"kind": "inflow_factor", "boundary": 1, "value": 3}], **outputs)
    expect(page.locator(".lost")).to_contain_text(f"final/report.html was replaced by job {newer}")
    expect(offers).to_have_count(0)
    page.locator(".lost a").first.click()
    expect(offers).to_have_count(5)
    shutil.rmtree(root / "final")
    expect(page.locator(".lost")).to_contain_text("final/result.nc was removed")
    expect(offers).to_have_count(0)


def test_a_row_says_that_its_files_were_replaced_or_removed(page, sign_in, gate, root):
    tags = page.locator(".row .tag")
    still = [{"kind": "inflow_factor", "boundary": 1, "value": 0}, {"kind": "pool", "level": "3 m"}]
    run(gate, set=still, out="final")
    sign_in(credential("approver"))
    expect(tags).to_have_text(["Finished"])
    run(gate, set=[still[0], still[1] | {"level": "4 m"}], out="final")
    expect(tags).to_have_text(["Finished", "Files replaced"])
    expect(page.locator(".row .succeeded")).to_have_count(1)
    expect(page.locator("article h1 .tag.warning")).to_have_text("Files replaced")
    shutil.rmtree(root / "final")
    expect(tags).to_have_text(["Files removed"] * 2)


def test_a_deleted_job_and_a_damaged_ledger_are_shown_with_the_remedy(page, sign_in, gate, root):
    job, ledger = run(gate), ledger_path(gate.workspace)
    sign_in(credential("approver"))
    expect(page.locator(".file")).to_have_count(3)
    shutil.rmtree(root / "runs" / job)
    expect(page.locator("main .tag")).to_have_text(["Failed", "Failed"])
    expect(page.locator(".callout.failed")).to_contain_text("Restore the folder")
    expect(page.locator(".file, .metrics")).to_have_count(0)
    ledger.write_bytes(b"not a database" * 99)
    expect(page.locator("#offline")).to_contain_text(re.compile("ledger.sqlite.*move it aside"))
    ledger.unlink()
    expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.parametrize("width", [390, 640])
def test_on_a_phone_each_tab_fits_the_window_and_text_keeps_its_size(page, sign_in, gate, width):
    sizes = "all => all.map(each => parseFloat(getComputedStyle(each).fontSize))"
    run(gate, set=[ROUGHER], report=True)
    gate.call("edit_project", GATED, AGENT)
    page.set_viewport_size({"width": width, "height": 800})
    sign_in(credential("approver"))
    for tab, shown in ("Jobs", ".metrics"), ("Reports", "iframe"), ("Approvals", ".answers"):
        page.get_by_role("link", name=tab).click()
        expect(page.locator(shown)).to_be_visible()
        for part in "html", "article":
            assert page.locator(part).evaluate("each => each.scrollWidth") <= width
        assert min(page.locator("#console *").evaluate_all(sizes)) >= 11
    expect(page.get_by_role("button", name="Approve")).to_be_in_viewport(ratio=0.99)


def test_rows_show_their_edits_and_a_run_that_has_not_settled(page, sign_in, gate):
    run(gate, set=[ROUGHER, {"kind": "run", "steady": True}])
    sign_in(credential("approver"))
    expect(page.locator(".row .edits")).to_have_text("manning_n grass: 0.04; run: steady true")
    expect(page.locator(".tag.warning")).to_have_text(["Not settled", "Not settled"])
    expect(page.locator(".callout.warning").first).to_contain_text("Solved")
    expect(page.locator(".succeeded")).to_have_count(0)


def test_a_running_job_stays_above_fifty_newer_ones(page, sign_in, gate, endless):
    job = gate.call("run_single_simulation", endless, PERSON).job_id
    until(lambda: gate.jobs.get(job).status == "running")
    ended = Job(gate.workspace, run(gate))
    for number in range(50):
        copy = Job(gate.workspace, f"99990101-000000-{number:08x}")
        copy.private.mkdir()
        copy.add(ended.spec(), ended.state().changed(job_id=copy.id), key=None, queued=False)
    sign_in(credential("approver"))
    expect(page.locator(".row")).to_have_count(51)
    expect(page.locator(".row").first).to_have_attribute("href", f"#jobs?id={job}")
    expect(page.locator("#active")).to_have_text("1")


def test_a_cancel_is_undone_within_the_budget_and_on_record(page, sign_in, gate, endless):
    asked = gate.call("run_single_simulation", endless | {"out": "final"}, AGENT)
    gate.decide(asked.result["approval"]["id"], True, "test")
    job = Job(gate.workspace, gate.call("run_single_simulation", endless | {"out": "final"}, AGENT).job_id)
    limits = job.state().limits
    sign_in(credential("agent"))
    press(page, "Cancel job")
    press(page, "Resume job")
    expect(page.locator("#notice")).to_contain_text("each is good for one start")
    press(page, "Sign out")
    expect(page.get_by_label("Approver credential")).to_be_visible()
    sign_in(credential("approver"))
    press(page, "Resume job")
    expect(page.locator("article h1")).to_contain_text("Running")
    assert limits.cpu_seconds and job.state().limits == limits
    assert [each["caller"] for each in gate.audit.records() if each.get("tool") == "resume_job"] == [
        "http",
        "approver",
    ]


def test_an_open_report_is_what_downloads_and_says_when_it_is_outdated(page, sign_in, root, download):
    report, shown = root / "runs/a/report.html", page.frame_locator("iframe").locator("body")
    write(report, "first")
    sign_in(credential("approver"), "reports")
    expect(shown).to_have_text("first")
    write(report, "second")
    expect(page.locator(".toolbar.warning")).to_contain_text("replaced")
    assert download() == "first"
    press(page, "Show the new one")
    expect(shown).to_have_text("second")
    expect(page.locator(".toolbar.warning")).to_have_count(0)
    assert download() == "second"
    report.unlink()
    expect(page.locator(".toolbar.warning")).to_contain_text("removed")


def test_reports_are_listed_wherever_an_agent_may_read_them(page, sign_in, root):
    listed = ["Top.HTML", "reports/2027/bridge.html", "runs/a/b/deep.html", "runs/loose.html"]
    for name in (*listed, ".git/private.html", "../outside/other.html"):
        write(root / name, "A report")
    sign_in(credential("approver"), "reports")
    expect(page.locator(".row")).to_have_count(len(listed))
    assert sorted(page.locator(".row .line:nth-child(2)").all_inner_texts()) == listed


@pytest.mark.parametrize("view", ["jobs", "reports"])
def test_a_failed_fetch_is_tried_again(page, sign_in, gate, view):
    run(gate, map=view == "jobs", report=view == "reports")
    failed = []
    page.route(re.compile("/artifacts/"), lambda route: failed.append(route.abort()), times=1)
    sign_in(credential("approver"), view)
    expect(page.locator("img.map, iframe")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    assert failed and sum(each["event"] == "download" for each in gate.audit.records()) == 1
