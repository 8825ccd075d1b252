import pytest

from tests.fuzz import KINDS, ras_project, trial


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_or_refused_with_a_typed_error(kind, tmp_path, request):
    if kind is ras_project:
        request.getfixturevalue("data")
    files, read = kind(tmp_path)
    for file in files:
        read(file)
    assert sum(trial(files, read, seed) for seed in range(30)) > 0
