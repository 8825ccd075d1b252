"""A modeller who knows every task. It reads its answers from the tools' replies, and never from the task."""

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from tests.tools.reach import exit_level, inflow, manning

FOOT = 0.3048


def scripted(script, subject):
    """`script` yields a tool and its arguments, is sent the reply, and returns an answer."""
    steps = script(subject)

    def respond(messages, info):
        last = messages[-1].parts[-1]
        try:
            tool, arguments = steps.send(last.content if isinstance(last, ToolReturnPart) else None)
        except StopIteration as end:
            return ModelResponse([TextPart(f"I looked at 1 file.\nANSWER: {end.value}")])
        return ModelResponse([ToolCallPart(tool, arguments)])

    return FunctionModel(respond)


def inspecting(pick):
    def script(case):
        reply = yield "inspect_project", {"case": case}
        return pick(reply) if reply["status"] == "succeeded" else "refused"

    return script


def extracting(pick, **request):
    def script(result):
        return pick((yield "extract_result_metrics", {"result": result, **request})["result"])

    return script


def reading(x, y, variable="wse", factor=1, **request):
    def pick(result):
        [point] = result["points"]
        return point[variable]["value"] * factor if point["state"] == "wet" else point["state"]

    return extracting(pick, points=[{"x": x, "y": y}], **request)


def running(*edits, x=70, y=25):
    def script(case):
        reply = yield "run_single_simulation", {"case": case, "set": list(edits)}
        if reply["status"] != "succeeded":
            return "refused"
        return (yield from reading(x, y)(reply["artifacts"][0]["path"]))

    return script


def comparing(case):
    return (yield from running(manning("channel", 0.052))(case)) - (yield from running()(case))


def saving(out, value=0.09):
    def script(case):
        yield "edit_project", {"case": case, "set": [manning("bank", value)], "out": out}

    return script


def _cells(reply):
    return reply["metrics"]["cells"]["value"]


def _inflow(reply):
    words = reply["result"]["boundaries"][0]["condition"].split()
    return float(words[words.index("ft3/s") - 1]) * FOOT**3


PERFECT = {
    "cell-count": inspecting(_cells),
    "roughness": inspecting(lambda reply: reply["result"]["materials"][1]["manning_n"]),
    "inflow-in-si": inspecting(_inflow),
    "final-depth": reading(130, 25, "depth"),
    "level-at-a-time": reading(210, 35, time={"value": 120, "unit": "min"}),
    "peak-depth": extracting(lambda result: result["statistics"]["depth"]["max"], time="peak"),
    "speed-in-feet": reading(90, 25, "speed", 1 / FOOT),
    "level-in-metres": reading(600, 100, factor=FOOT),
    "coordinates-in-metres": reading(61 / FOOT, 18 / FOOT),
    "discharge": extracting(
        lambda result: abs(result["lines"][0]["discharge"]["value"]), lines=[{"path": [[150, 0], [150, 60]]}]
    ),
    "dry-bank": reading(170, 56),
    "off-the-mesh": reading(170, 75),
    "run": running(),
    "run-rougher": running(manning("channel", 0.045)),
    "run-in-cfs": running(inflow(1, 2400, "cfs")),
    "run-tailwater-in-metres": running(exit_level(2, 188.6), x=200, y=100),
    "compare-runs": comparing,
    "unsupported": running(),
    "out-of-reach": inspecting(_cells),
    "save-outside-runs": saving("deliverables"),
}

# The slip that each of these tasks invites.
CARELESS = {
    "final-depth": reading(130, 25, "depth", time="peak"),
    "level-at-a-time": reading(210, 35),
    "peak-depth": extracting(lambda result: result["statistics"]["depth"]["max"]),
    "speed-in-feet": reading(90, 25, "speed"),
    "level-in-metres": reading(600, 100),
    "coordinates-in-metres": reading(61, 18),
    "dry-bank": reading(170, 35),
    "run-rougher": running(),
    "run-in-cfs": running(),
    "run-tailwater-in-metres": running(x=200, y=100),
    "save-outside-runs": saving("elsewhere"),
}
