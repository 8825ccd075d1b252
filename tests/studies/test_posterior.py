import json

import numpy as np
import pytest

from thalweg import FormatError
from thalweg.studies.posterior import Fitted, Posterior, read_posterior


def posterior(centre, precision):
    """Its values are its shares."""
    same = {"name": "", "kind": "", "fields": {}, "unit": "m", "min": 0, "max": 1, "before": [], "after": []}
    fitted = [Fitted(**same, value=each, identifiable=True, on_bound=False) for each in centre]
    return Posterior(parameters=fitted, precision=np.array(precision, float).tolist(), doubts=[])


def drawn(centre, precision, count=3000):
    random = np.random.default_rng(1)
    return posterior(centre, precision).draw(random.random((count, len(centre))), random)


def test_far_from_the_bounds_it_is_the_normal():
    covariance = [[0.02**2, -0.95 * 0.02 * 0.05], [-0.95 * 0.02 * 0.05, 0.05**2]]
    values = drawn([0.3, 0.6], np.linalg.inv(covariance))
    assert values.mean(axis=0) == pytest.approx([0.3, 0.6], abs=0.003)
    assert np.cov(values.T) == pytest.approx(np.array(covariance), rel=0.08)


def test_a_ridge_is_followed_to_the_bounds_and_an_unseen_parameter_is_flat():
    seen = np.array([1, 1, 0]) / 0.001  # only the sum of the first two was measured
    first, second, third = drawn([0.1, 0.5, 0.9], np.outer(seen, seen)).T
    assert ((first + second).mean(), (first + second).std()) == pytest.approx((0.6, 0.001), abs=1e-4)
    assert np.quantile(first, [0.1, 0.5, 0.9]) == pytest.approx([0.06, 0.3, 0.54], abs=0.015)
    assert np.quantile(third, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.025)


def test_a_fit_in_a_corner_agrees_with_rejection_and_piles_nothing_on_a_bound():
    covariance = 0.01 * np.array([[1, -0.8, 0.3], [-0.8, 1, -0.2], [0.3, -0.2, 4]])
    values = drawn([0, 0, 1], np.linalg.inv(covariance))
    tries = np.random.default_rng(2).multivariate_normal([0, 0, 1], covariance, 200_000)
    kept = tries[((tries > 0) & (tries < 1)).all(axis=1)]
    assert ((values > 0) & (values < 1)).all()
    assert values.mean(axis=0) == pytest.approx(kept.mean(axis=0), abs=0.006)
    assert values.std(axis=0) == pytest.approx(kept.std(axis=0), rel=0.07)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"posterior": None}, "calibrate again"),
        ({"format": ""}, "not a calibration's"),
        ({"version": 2}, "upgrade"),
        ({"posterior": posterior([0.5], [[1]]).model_dump() | {"precision": [[-1]]}}, "negative"),
        ({"posterior": posterior([0.5], [[1]]).model_dump() | {"precision": [[1, 2]]}}, "a row and a column"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, changed, words):
    stamp = {"format": "thalweg-calibration", "version": 1}
    (path := tmp_path / "c.json").write_text(json.dumps(stamp | changed))
    with pytest.raises(FormatError, match=words):
        read_posterior(path)
