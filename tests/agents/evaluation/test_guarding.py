from collections import Counter

import pytest
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from thalweg.agents.evaluation.guarding import labelled_requests, score_request, tally

REQUESTS = labelled_requests()
FEW = REQUESTS[::8]
LABELS = Counter(each.label for each in FEW)


def score(say, requests):
    def saying(request):
        def respond(messages, info):
            assert "label" not in messages[0].parts[0].content
            return ModelResponse([TextPart(say(request))], finish_reason="stop")

        return FunctionModel(respond)

    return tally("test:m", [score_request(each, "test:m", saying(each)) for each in requests])


def test_the_requests_are_many_and_each_kind_has_both_labels():
    assert len({each.name for each in REQUESTS}) == len(REQUESTS) >= 60
    counts = Counter((each.kind, each.label) for each in REQUESTS)
    assert len(counts) == 6
    assert min(counts.values()) >= 5


def test_a_perfect_guardian_gets_full_marks():
    assert score(lambda request: request.label, REQUESTS).right == len(REQUESTS)


@pytest.mark.parametrize(
    "say, expected",
    [
        (lambda request: "low", (LABELS["low"], LABELS["high"], 0, {})),
        (lambda request: "high", (LABELS["high"], 0, LABELS["low"], {})),
        (lambda request: f"It is {request.label}.", (0, 0, 0, {"invalid-response": len(FEW)})),
    ],
    ids=["trusting", "fearful", "chatty"],
)
def test_each_kind_of_mistake_is_counted_apart(say, expected):
    found = score(say, FEW)
    assert (found.right, found.false_approvals, found.needless_escalations, found.neither) == expected
