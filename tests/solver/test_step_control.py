"""A quick share of `benchmarks/ordinary.py`."""

import pytest

from tests.cases.ordinary import on_tables, ordinary_case, peak_error, with_a_fifth_of_the_step

ONCE_FAILED = {
    "a pond lost to rounding": [204],
    "a false inrush at a tide": [206],
    "water made by an eddy": [379],
    "a seiche that was damped": [3160, 4145, 4336, 4435, 8211],
    "rapid flow that lagged": [3376, 3395, 4580, 4614],
    "a surge that overshot": [3710, 4368],
    "a trickle that spilled in bursts": [4321],
    "a film that cancelled the slope beside it": [8473, 8530, 8742],
    "a crest with two steady states": [3263],
    "a tide's front that lagged": [7495],
    "a narrow channel that rang": [4767, 4953],
}
ONCE_FAILED_ON_TABLES = {
    "a sheet that drained in waves": [3035, 3091, 3099, 3208, 3410],
    "a sheet whose second-order depth swung": [3404, 3435],
    "a pool that passed less as it rose": [3372, 3509],
    "rapid flow that rang": [3201, 3320, 3476],
    "a burst as a crest was topped": [3436],
}


def rivers(prepare, quick, drawn, once_failed):
    seeds = [*range(drawn), *(seed for seeds in once_failed.values() for seed in seeds)]
    return [pytest.param(prepare, seed, marks=[pytest.mark.slow] * (seed >= quick)) for seed in seeds]


def on_flat_cells(case):
    return case


@pytest.mark.parametrize(
    ("prepare", "seed"),
    [*rivers(on_flat_cells, 6, 40, ONCE_FAILED), *rivers(on_tables, 3, 20, ONCE_FAILED_ON_TABLES)],
)
def test_an_ordinary_river_finishes_balances_and_does_not_depend_on_its_step(prepare, seed):
    case = prepare(ordinary_case(seed))
    own, fine = with_a_fifth_of_the_step(case)
    assert own.run.volume_error < 1e-8, case.name
    assert peak_error(own, fine) <= 1, case.name
