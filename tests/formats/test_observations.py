import zipfile
from dataclasses import replace
from datetime import date, datetime, time

import openpyxl
import pytest

from tests.tools.reach import reach
from thalweg import FormatError, UnitSystem, open_case
from thalweg.formats.observations import read_observations, sheet
from thalweg.units import FOOT

CASE = reach().with_settings(end_time=40 * 86400, output_interval=86400)
CLEAN = [(1250.5, 20.25, "wse", 101.125), (30.0, 10.0, "wse", 102.5)]


@pytest.fixture
def read(tmp_path):
    def read(content, case=CASE, **options):
        path = tmp_path / "marks.csv"
        if isinstance(content, list):
            book = openpyxl.Workbook()
            for row in content:
                book.active.append(row)
            book.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_observations(path, case, **options)

    return read


def values(observations):
    return [(each.x, each.y, each.variable, round(each.value, 9)) for each in observations]


@pytest.mark.parametrize(
    "content",
    [
        "x,y,wse\n1250.5,20.25,101.125\n30,10,102.5\n",
        "1250.5 20.25 101.125\r30\t10   102.5",
        "High water marks\nA 1250.5 20.25 101.125 # good\nB 30 10 102.5\n",
        "# x, y, simulated_WSE\n1250.5 20.25 101.125\n# 1 2 3\n30 10 102.5\n",
        "\ufeffMarks of 2011;;\r\n;;\r\nEasting;Northing;HWM\r\n1.250,5;20,25;101,125\r\n\r\n30;10;102,5\r\n",
        "sep=|\nN|E|Stage [m]\n20.25|1'250.5|101.125\n10|30|102.5\n",
        "x y W.S.Elev (m)\n1250,5 20,25 101,125\n30 10 102,5\n",
        'x,y,Water Elev,notes\n"1,250.5",20.25,101.125,"two\nlines"\n30,10,102.5,12" pipe\n',
        "x,y,wse\nm,m,cm\n1250.5,20.25,10112.5\nx,y,wse\n30,10,10250\n",
        "x,y,z,WSE_obs,WSE_sim\n1250.5,20.25,99,101.125,101\n30,10,99,102.5,102\n",
        "ID\tX\tY\tElev (m NAVD88)\nHWM 1\t1\u00a0250,5\t20,25\t101,125\nHWM 2\t30\t10\t102,5\n".encode(
            "utf-16"
        ),
        "Nr;Rechtswert;Hochwert;WSP\nBrücke;1\u00a0250,5;20,25;101,125\nSüd;30;10;102,5\n".encode("cp1252"),
        "name;x;y;wse\nМост;1250,5;20,25;101,125\nПост;30;10;102,5\n".encode("cp1251"),  # noqa: RUF001
        "name,x,y,wse\n橋の上流,1250.5,20.25,101.125\n水位標,30,10,102.5\n".encode("cp932"),
        [["Survey"], [], [None, "x", "y", "WSE"], [None, 1250.5, "20,25", 101.125], [None, 30, 10, 102.5]],
        [[1250.5, 20.25, 101.125], [30, 10, 102.5]],
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_numbers(read, content):
    assert values(read(content)) == CLEAN


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("x;y;depth\n10;20;1,234\n", 2, "'1,234', which could mean 1.234 or 1234"),
        ("x;y;depth\n10;20;1.234\n", 2, "'1.234', which could mean"),
        ("x,y,wse\n10,20,101,5\n", 2, "4 cell"),
        ("x,y,wse,note\n10,20,101,\n10,20,101,5,\n", 3, "5 cell"),
        ("x y wse depth\n10 20 101 1\n10 20 1\n", 3, "3 cell"),
        ("x,y,wse,depth\n10,20,101,1\n10,20,,n/a\n", 3, "wse is empty"),
        ("1O,20,101\n10,20,101\n", 1, "x is '1O'"),
        ("x,y,wse\n#REF!,20,101\n10,20,101\n", 2, "x is '#REF!'"),
        ("name,x,y,wse\n#1,10,20,101\nB,10,20,101\n", 2, "a name or a comment"),
        ('name,x,y,wse\n"A,10,20,101\nB,10,20,101\nC",10,20,101\n', 2, "never closed"),
        ("name,x,y,wse\nA,10,20,101\nTotal,10,20,101\n", 3, "sums up"),
        ("x,y,wse\n10,20,-9999\n", 2, "no data"),
        ("10,20,1.5\n", 1, "below the whole bed"),
        ("1,10,20,101\n", 1, "not plainly x, y and a value"),
        ("lat,lon,wse\n40.2,-85.4,101\n", 1, "'lat', 'lon'"),
        ("x,y,wse (yd)\n10,20,101\n", 1, "unit that is not known"),
        ("x,y,wse,stage\n10,20,101,101\n", 1, "several columns"),
        ("x,y,wse,Dpeth (m)\n10,20,101,1\n", 1, "misspelling of depth"),
        ("x,y,wse,velocty\n10,20,101,1\n", 1, "misspelling of speed"),
        ("x,y,tiem,wse\n10,20,1,101\n", 1, "misspelling of time"),
        ("x,y,z,depth\n10,20,101,1\n", 1, "the bed's"),
        ("Levels in feet\nx,y,wse\n10,20,333\n", 3, "line 1 speaks of ft"),
        ("x,y,wse,speed,sigma\n10,20,101,1,0.1\n", 2, "both lengths and speeds"),
        ("x,y,wse,sigma\n10,20,101,0\n", 2, "above 0"),
        ("x,y,time,wse\n10,20,3600,101\n", 2, "outside the run"),
        ("x,y,date,wse\n10,20,2024-02-01,101\n", 2, "the model's clock has none"),
        ("# time zero: 2024-01-01\nx,y,date,wse\n10,20,01/02/2024,101\n", 3, "2024-02-01 or 2024-01-02"),
        ("x,y,wse\n", 1, "no rows"),
        (b"PK\x03\x04 cut short", None, "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), None, "neither text nor"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(read, content, line, words):
    with pytest.raises(FormatError) as caught:
        read(content)
    assert words in str(caught.value)
    assert caught.value.line == line


def test_columns_that_only_look_like_known_ones_are_passed_over(read):
    assert len(read("x,y,wse,state,height,width,depth2,velocity z\n10,20,101,18,1,2,3,4\n")) == 1
    assert read("x,y,dpeth\n10,20,1\n", variable="depth")[0].value == 1


def test_names_keep_their_letters(read):
    for encoding in ("utf-8", "utf-16", "cp1252"):
        assert read("name,x,y,wse\nRivière Süd,10,20,101\n".encode(encoding))[0].name == "Rivière Süd"
    assert read("name,x,y,wse\n卉聪滚雕,10,20,101\n")[0].name == "卉聪滚雕"


def test_several_values_each_with_its_uncertainty(read):
    table = "id,x,y,depth (ft),u,v,depth sigma,sigma (m/s),weight\n7,10,20,2,1,-1,0.5,0.1,3\n8,30,20,4,,,,,\n"
    found = read(table)
    assert [(each.name, each.variable, each.value, each.uncertainty, each.weight) for each in found] == [
        ("7", "depth", 2 * FOOT, 0.5 * FOOT, 3),
        ("7", "velocity_x", 1, 0.1, 3),
        ("7", "velocity_y", -1, 0.1, 3),
        ("8", "depth", 4 * FOOT, None, 1),
    ]
    assert found[3].place == "marks.csv, line 3"
    assert len(read(table, variable="depth")) == 2


def test_an_angle_is_clockwise_from_north_and_a_lone_v_is_a_speed(read):
    found = read("x,y,angle,velocity\n10,20,90,2\n")
    assert values(found) == [(10, 20, "velocity_x", 2), (10, 20, "velocity_y", 0)]
    assert read("x,y,V (m/s)\n10,20,2\n")[0].variable == "speed"


def test_units_come_from_the_header_the_call_or_the_project(read):
    feet = replace(CASE, units=UnitSystem.US)
    assert values(read("10 20 400", feet)) == [(10, 20, "wse", 121.92)]
    assert values(read("10 20 5", feet, variable="depth", unit="cm")) == [(10, 20, "depth", 0.05)]
    assert read("x,y,Velocity_m_p_s\n10,20,2", feet)[0].value == 2
    with pytest.raises(FormatError, match="both ft and m"):
        read("x,y,wse_m\n10,20,101", unit="ft")


@pytest.mark.parametrize(
    "content",
    [
        "x,y,time,wse\n10,20,1.5,101\n10,20,300,101",
        "x,y,t (min),wse\n10,20,90,101\n10,20,18000,101",
        "x,y,time,wse\n10,20,1:30,101\n10,20,300:00:00,101",
        "# time zero: 01Feb2024 0000\nx,y,time,wse\n10,20,2/1/2024 1:30 AM,101\n10,20,2/13/2024 12:00 PM,101",
        "Time zero: 2024-02-01\nx;y;date;time;wse\n10;20;01.02.2024;01:30;101\n10;20;13.02.2024;12:00;101",
        [
            ["Time zero", datetime(2024, 2, 1)],
            ["x", "y", "date", "time", "wse"],
            [10, 20, date(2024, 2, 1), time(1, 30), 101],
            [10, 20, date(2024, 2, 13), time(12), 101],
        ],
    ],
)
def test_times_are_hours_or_dates(read, content):
    assert [each.when for each in read(content)] == [5400, 300 * 3600]


def test_a_marks_date_is_the_day_of_the_survey(read):
    assert read("x,y,date,HWM\n10,20,2024-02-01,101", when="peak")[0].when == "peak"


def test_limits(read, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_ROWS", 5)
    with pytest.raises(FormatError, match="at most 5 rows"):
        read("10,20,101\n" * 6)
    monkeypatch.setattr(sheet, "MAX_UNPACKED_BYTES", 1_000_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(1_000_001))
    with pytest.raises(FormatError, match="unpack to at most 1 MB"):
        read_observations(tmp_path / "big.xlsx", CASE)


def test_a_second_sheet_of_data_is_not_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for each in (book.active, book.create_sheet("2013")):
        each.append([10, 20, 101])
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(FormatError, match="Sheet, 2013"):
        read_observations(tmp_path / "two.xlsx", CASE)


def test_muncies_marks(data):
    folder = data / "srh/muncie-calibration"
    found = read_observations(folder / "HWMs.dat", open_case(next(folder.glob("*.srhhydro"))))
    assert [each.value / FOOT for each in found] == pytest.approx([952.42981, 945.54181])
    assert (found[0].x / FOOT, found[0].y / FOOT) == pytest.approx((413253.87, 1800957.98))
