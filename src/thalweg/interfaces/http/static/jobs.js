// The jobs, and one of them in full.

import { get, lastFile, post, Refusal } from "./api.js";
import {
  button, download, draw, drawRows, el, empty, json, link, nameOf, number, section, size, typeset, visible, when, words,
} from "./dom.js";

// A job that succeeded has finished, which doesn't say that its answer is sound.
const STATUSES = { pending: "Queued", running: "Running", succeeded: "Finished", failed: "Failed", cancelled: "Cancelled" };

export const isActive = (job) => job.status === "pending" || job.status === "running";

const titleOf = (job) => (job.case ? nameOf(job.case).replace(/(?<=.)\.\w+$/, "") : words(job.tool));
const percent = (job) => (job.status === "running" && job.progress !== null ? `${Math.floor(job.progress * 100)}%` : "");
const toneOf = (job) => (job.doubt ? "warning" : job.status);
const status = (job) => el(`span.tag.${toneOf(job)}`, job.doubt ? words(job.doubt) : STATUSES[job.status]);

function bar(job) {
  const node = el("div.bar", { role: "progressbar", ariaLabel: "Progress" });
  if (job.progress !== null) node.ariaValueNow = Math.floor(job.progress * 100);
  node.style.setProperty("--done", `${(job.progress ?? 0) * 100}%`);
  return node;
}

const row = (job) => [
  el("div.line", el("strong", titleOf(job)), status(job)),
  job.edits.length > 0 && el("div.edits", typeset(visible(job.edits.join("; ")))),
  el("div.line.faint", el("span", words(job.tool)), el("span", percent(job) || when(job.created))),
  job.status === "running" && bar(job),
];

function heading(job, artifacts, refresh) {
  const report = artifacts.find(({ path }) => path.endsWith(".html"));
  const control = (action) => async () => {
    const outcome = await post(`/jobs/${job.job_id}/${action}`);
    refresh();
    return outcome.message;
  };
  return [
    el("div",
      el("h1", titleOf(job), status(job)),
      el("p.lead", `${words(job.tool)} · by ${visible(job.caller)} · ${when(job.created)}`),
      job.edits.length > 0 && el("ul.edits", job.edits.map((edit) => el("li", typeset(visible(edit)))))),
    isActive(job) && button("button.danger", "Cancel job", control("cancel")),
    job.status === "cancelled" && button("button", "Resume job", control("resume")),
    report && el("a.button.primary", { href: link("reports", report.path) }, "Open report"),
  ];
}

const fate = ({ state, replaced_by: job }) =>
  job ? ["was replaced by ", el("a", { href: link("jobs", job) }, `job ${job}`)] : state === "missing" ? "was removed" : "was changed";

const lostFiles = (files) =>
  el("div.callout.warning.lost", el("strong", "Since this job ended"),
    el("ul", files.map((each) => el("li", el("code", visible(each.path)), " ", fate(each)))));

const progress = (job, { message, result }) => [
  isActive(job)
    ? el("div.progress", el("div.line", el("span", message), el("strong", percent(job))), bar(job))
    : el(`p.callout.${toneOf(job)}`, typeset(message)),
  result.lost_files && lostFiles(result.lost_files),
  ...(result.warnings ?? []).map((warning) => el("p.callout.warning", typeset(warning))),
];

function metric([name, { value, unit }]) {
  const shown = unit === "1" ? "" : typeset(unit);
  return el("div", el("dt", words(name)), el("dd", value === null ? "none" : number(value), el("small", ` ${shown}`)));
}

function picture(path, blob) {
  const src = URL.createObjectURL(blob);
  return el("img.map", { alt: nameOf(path), src, onload: () => URL.revokeObjectURL(src) });
}

/** A map that an agent may not read is left out. */
function unlessRefused(error) {
  if (!(error instanceof Refusal)) throw error;
}

const fileRow = ({ kind, path, bytes }) =>
  el("div.file", el("span", words(kind)), download("button.path", visible(path), path), el("span.faint", size(bytes)));

const results = ({ metrics, artifacts }, figure) => [
  Object.keys(metrics).length > 0 && el("dl.metrics", Object.entries(metrics).map(metric)),
  figure,
  artifacts.length > 0 && section("Files", artifacts.map(fileRow)),
];

function logLine(line) {
  const [, time, text] = line.match(/^(\d{4}-[\d-]{5}T[\d:]{8}Z) (.*)/s) ?? [line, "", line];
  return el("div", el("time", time && new Date(time).toLocaleTimeString("en-GB")), el("span", text));
}

/** It follows the log's end, unless the reader has scrolled up. */
function drawLog(log, lines) {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
  draw(log, lines, () => (lines.length ? lines.map(logLine) : "Nothing yet."));
  if (isAtEnd) log.scrollTop = log.scrollHeight;
}

export function jobsView({ list, older, detail, refresh, showOlder }) {
  const [head, state, made, log] = [el("div.heading"), el("div"), el("div"), el("div.log", { tabIndex: 0 })];
  const [figure, mapFile] = [el("div"), lastFile()];
  let selected;
  return async ({ jobs, has_older }, id, isStale) => {
    selected = id ?? selected ?? jobs[0]?.job_id;
    drawRows(list, "jobs", jobs, selected, (job) => job.job_id, row);
    draw(older, has_older, () => has_older && el("button.quiet", { onclick: showOlder }, "Show older jobs"));
    if (!selected) {
      return draw(detail, null, () => empty("No jobs yet", "Runs, calibrations and ensembles appear here as they start."));
    }
    const { job, outcome, request, log: lines } = await get(`/console/jobs/${encodeURIComponent(selected)}`);
    if (isStale()) return;
    draw(detail, selected, () => [
      head, state, made, section("Log", log),
      el("details", el("summary", "Request"), json(request)),
      el("p.hint", `Job ${job.job_id}`),
    ]);
    const { artifacts, message, result } = outcome;
    draw(head, [selected, job.status, job.doubt, artifacts], () => heading(job, artifacts, refresh));
    draw(state, [job, message, result.lost_files], () => progress(job, outcome));
    draw(made, [selected, job.status, artifacts], () => results(outcome, figure));
    drawLog(log, lines);

    const map = artifacts.find(({ path }) => path.endsWith(".png"));
    draw(figure, map ?? null, () => el("div")); // so that no other job's map shows while this one's is fetched
    const blob = map && (await mapFile(map.path, map.sha256).catch(unlessRefused));
    if (blob && !isStale()) draw(figure.firstChild, true, () => picture(map.path, blob));
  };
}
