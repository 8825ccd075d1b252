import pytest

from tests.tools.reach import reach
from thalweg import ConfigError, FormatError, open_case, write_project
from thalweg.formats.opening import case_files
from thalweg.model.fingerprint import digest

BASE = 'base = "m/Reach.srhhydro"\n'
ROUGH = '[[edit]]\nkind = "manning_n"\nmaterial = "bank"\nvalue = 0.1\n'
MODEL = f"""{BASE}name = "Study"
units = "US"
{ROUGH}
[[scenario]]
name = "Wetter"
edit = [{{kind = "inflow_factor", boundary = 1, value = 1.5}},
        {{kind = "manning_n", material = 2, value = 0.2}}]
[[event]]
name = "100-year"
[[event.edit]]
kind = "inflow"
boundary = 1
series = "tables/flood.csv"
"""


@pytest.fixture
def model(tmp_path):
    write_project(reach(), tmp_path / "m")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/flood.csv").write_text("time (min),flow (m3/s)\n0,4\n1,40\n")

    def save(text, encoding="utf-8"):
        (tmp_path / "model.toml").write_bytes(text.encode(encoding))
        return tmp_path / "model.toml"

    return save


def test_the_model_then_the_event_then_the_scenario_apply(model):
    case = open_case(model(MODEL), scenario="wetter", event="100-year")
    assert case.boundary(1).condition.discharge.y == (6, 60)
    assert case.material("bank").manning_n == 0.2
    assert (case.name, case.title, case.units) == ("Study", "Study (Wetter, 100-year)", "US")
    assert [each.edit["kind"] for each in case.changes] == [
        "manning_n",
        "inflow",
        "inflow_factor",
        "manning_n",
    ]
    assert {"Reach.srhhydro", "model.toml", "flood.csv"} <= {each.name for each in case.source.files}


def test_with_no_event_chosen_the_case_says_so(model):
    case = open_case(model(MODEL))
    assert case.boundary(1).condition.discharge.y == pytest.approx((10, 20))
    assert "100-year" in case.source.warnings[-1]


def test_a_wrong_name_gets_the_choices(model, tmp_path):
    with pytest.raises(ConfigError) as caught:
        open_case(model(MODEL), event="10-year")
    assert (caught.value.field, caught.value.choices) == ("event", ["100-year"])
    with pytest.raises(ConfigError, match="only a model file has scenarios"):
        open_case(tmp_path / "m/Reach.srhhydro", scenario="Wetter")


def test_every_file_is_permitted_before_it_is_opened(model, tmp_path):
    permitted = []
    files = case_files(model(MODEL), permitted.append)
    assert permitted[0] == tmp_path / "m/Reach.srhhydro"
    assert set(files[1:]) == set(permitted) >= {tmp_path / "tables/flood.csv", tmp_path / "m/Reach.srhgeom"}


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + BASE + ROUGH,
        (BASE + ROUGH).replace("\n", "\r\n"),
        "BASE = 'M\\reach.SRHHYDRO'\n[[Edit]]\nKind = 'Manning_N'\nMaterial = ' Bank'\nValue = 1e-1",
        f"version = 1\n{BASE}\n\n  # a note\nedit = [\n{{kind = 'manning_n', material = 2, value = 0.1}},\n]",
    ],
)
def test_a_file_as_people_type_it_is_the_same_case(model, typed):
    assert digest(open_case(model(typed))) == digest(open_case(model(BASE + ROUGH)))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (BASE + ROUGH.replace("bank", "banks"), 4, "no material 'banks'; choose from 1 (channel)"),
        (BASE + ROUGH.replace("0.1", "30"), 5, "from 0.001 to 1, not 30"),
        (BASE + ROUGH.replace("0.1", "0,1"), 5, "not TOML"),
        (BASE + ROUGH.replace("0.1", "'0.1'"), 5, "without quotes"),
        (BASE + "[[scenario]]\nname = 2080", 3, "put it in quotes"),
        (
            BASE + ROUGH.replace("value", "n"),
            2,
            "Line 5: edit[0].n: there is no such key; choose from kind, material",
        ),
        (BASE + ROUGH.replace("manning_n", "roughness"), 3, "'manning_n'"),
        (BASE + ROUGH.replace("[[edit]]", "[edit]"), 2, "write [[edit]]"),
        (BASE + ROUGH.replace("[[edit]]", "[[edits]]"), 2, "no such key"),
        (BASE + "edit = []\n" + ROUGH, 3, "add to the list"),
        (BASE + ROUGH + "Value = 0.2", 5, "given twice"),
        (BASE + ROUGH + ROUGH, 8, "already changes material 2 (bank)"),
        (BASE + "[[scenario]]\nname = 'new'\n" + ROUGH, 4, "Write [[scenario.edit]]"),
        (BASE + "[[event]]\nname = 'a'\n[[event]]\nname = 'A'", 5, "an earlier event is named"),
        (BASE + "[[edit]]\nkind = 'run'\nend = 6", 4, "has no unit"),
        (BASE + "[[edit]]\nkind = 'run'\nend = 6 h", 4, "straight quotes"),
        (
            BASE + "[[edit]]\nkind = 'inflow'\nboundary = 1\nseries = 'absent.csv'",
            5,
            "absent.csv: there is no such",
        ),
        (ROUGH + BASE, 1, "above the first [[table]]"),
        ("\n" + BASE.replace("Reach", "River"), 2, "there is no file m/River.srhhydro"),
        ('base = "m\\reach.srhhydro"', 1, "single quotes"),
        ("base = 'model.toml'", 1, "not another model file"),
        ("\nversion = 2\n" + BASE + "new = 1", 2, "upgrade Thalweg"),
        (BASE + "a = " + "[" * 10_000, 2, "nest at most"),
        (BASE + "a." * 100_000 + "a = 1", 2, "nest at most"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_an_error_names_the_line_and_the_cause(model, text, line, cause):
    with pytest.raises(FormatError) as caught:
        open_case(model(text))
    assert (caught.value.path.name, caught.value.line) == ("model.toml", line)
    assert cause in str(caught.value)


def test_what_cannot_be_read_is_refused_by_name(model):
    with pytest.raises(FormatError, match=r"line 2: .* UTF-8"):
        open_case(model(BASE + "name = 'Rhône'", "cp1252"))
    with pytest.raises(FormatError, match="at most 1 MB"):
        open_case(model(BASE + "#" * 1_000_000))
