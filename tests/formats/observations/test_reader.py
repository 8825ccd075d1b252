import zipfile
from dataclasses import replace
from datetime import date, datetime, time

import openpyxl
import pytest

from tests.formats.saved_tables import save_table
from tests.tools.reach import reach
from thalweg import FormatError, UnitSystem, open_case
from thalweg.formats.observations import read_observations
from thalweg.formats.tabular import sheet
from thalweg.units import FOOT

CASE = reach().with_settings(end_time=40 * 86400, output_interval=86400)
CLEAN = [(1250.5, 20.25, "wse", 101.125), (30.0, 10.0, "wse", 102.5)]


@pytest.fixture
def read(tmp_path):
    def read(content, case=CASE, **options):
        return read_observations(save_table(tmp_path / "marks.csv", content), case, **options)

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
        ("lat,lon,wse\n40.2,-85.4,101\n", 1, "--column crs="),
        ("x,y,wse (yd)\n10,20,101\n", 1, "unit that is not known"),
        *[
            (f"x,y,{title}\n10,20,101\n", 1, "unit that is not known")
            for title in ("speed (km/h)", "u (m/min)", "WSE_ft (m)", "wse (tenths of ft)", "depth (0.01 ft)")
        ],
        ("x,y,wse,stage\n10,20,101,101\n", 1, "several columns"),
        ("x,y,wse,Dpeth (m)\n10,20,101,1\n", 1, "misspelling of depth"),
        ("x,y,wse,velocty\n10,20,101,1\n", 1, "misspelling of speed"),
        ("x,y,tiem,wse\n10,20,1,101\n", 1, "misspelling of time"),
        ("x,y,z,depth\n10,20,101,1\n", 1, "the bed's"),
        ("Levels in feet\nx,y,wse\n10,20,333\n", 3, "line 1 speaks of ft"),
        ("x,y,wse,speed,sigma\n10,20,101,1,0.1\n", 2, "both lengths and speeds"),
        ("x,y,wse,sigma\n10,20,101,0\n", 2, "above 0"),
        ("x,y,time,wse\n10,20,0130,101\n", 2, "could be hours and minutes"),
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


SURVEY = "Pt,x,y,{},{}\n1,10,20,100.4,101.7\n2,30,20,100.9,101.6\n"


@pytest.mark.parametrize("variable", [None, "wse"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Elevation", "Flood Elev"),
        ("Z (m)", "Hochwasser 2013"),
        ("Elev", "Mark"),
        ("Surveyed Elev", "Elev"),
        ("Water Level", "Debris line"),
        ("Surveyed WSE", "HWM"),
        ("Stage", "Elevation"),
        ("Modelled WSE", "Observed"),
        ("WSE (2011)", "WSE (2019)"),
    ],
)
def test_of_two_columns_that_could_be_the_level_the_user_chooses(read, first, second, variable):
    table = SURVEY.format(first, second)
    with pytest.raises(FormatError, match="--column wse=") as caught:
        read(table, variable=variable)
    assert f"{first!r}, {second!r}" in str(caught.value)
    found = read(table, variable=variable, columns={"wse": second.upper()})
    assert [each.value for each in found] == [101.7, 101.6]
    assert found[0].columns == (("name", "Pt"), ("x", "x"), ("y", "y"), ("wse", second))
    assert [each.value for each in read(table, columns={"wse": first})] == [100.4, 100.9]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ground Elev", "Elevation"),
        ("Elevation (m) of ground", "Elev"),
        ("Elevation", "HWM"),
        ("Low chord elev", "WSE"),
        ("Water temp", "WSE"),
    ],
)
def test_a_level_beside_a_column_that_is_plainly_something_else(read, first, second):
    assert [each.value for each in read(SURVEY.format(first, second))] == [101.7, 101.6]


@pytest.mark.parametrize("title", ["Ground Elev", "Elevation (ground, m)", "WSE (m above bed)"])
def test_the_ground_alone_is_never_the_level(read, title):
    with pytest.raises(FormatError, match="none of"):
        read(f"x,y,{title}\n10,20,101\n", variable="wse")


def test_a_column_of_marks_is_noticed_after_many_rows_of_ground(read):
    with pytest.raises(FormatError, match="'z', 'Flut'"):
        read("x,y,z,Flut\n" + "10,20,100.5,\n" * 300 + "10,20,100.5,101.2\n")


@pytest.mark.parametrize(
    ("title", "cells", "words"),
    [
        ("Depth above ground (m)", (1.3, 0.7), "the ground under 'Depth above"),
        ("HAG", (1, 2), "the ground under 'HAG'"),
        ("Q100", (102, 103), "'Elev', 'Q100'"),
        ("Desc", ("HWM", "Ground shot"), "the ground's on line 3"),
    ],
)
def test_an_elevation_that_the_table_shows_may_be_the_ground(read, title, cells, words):
    table = f"x,y,Elev,{title}\n10,20,100.4,{cells[0]}\n30,20,100.9,{cells[1]}\n"
    with pytest.raises(FormatError, match=words):
        read(table)
    assert [each.value for each in read(table, columns={"wse": "Elev"})] == [100.4, 100.9]


def test_codes_and_remarks_beside_an_elevation_are_passed_over(read):
    table = "x,y,Elev,Crew,Remark\n10,20,101.4,3,mud line 1 m above ground\n30,20,101.9,4,\n"
    assert [each.value for each in read(table)] == [101.4, 101.9]


def test_any_column_can_be_chosen_or_left_out(read):
    table = "Koord1,Koord2,Pegel,sigma\n,,ft,\n10,20,400,3\n"
    (found,) = read(table, columns={"x": "Koord2", "y": "Koord1", "wse": "pegel", "uncertainty": ""})
    assert (found.x, found.y, found.value, found.uncertainty) == (20, 10, 400 * FOOT, None)
    for columns, words in (({"wse": "Flood"}, "no column 'Flood'.*'z'"), ({"bed": "z"}, "give 'bed'.*depth")):
        with pytest.raises(FormatError, match=words):
            read("x,y,z\n10,20,101\n", columns=columns)


def test_agencies_columns_are_not_taken_for_ours(read):
    marks = "x,y,hwmTypeName,hwm_id,elev_m,height_above_gnd,hwm_label\n10,20,Mud,7,101.5,0.6,Left 3\n"
    assert [(each.name, each.value) for each in read(marks)] == [("Left 3", 101.5)]
    assert read("x,y,Water Level,Sigma,F,R,L\n10,20,101,0.02,0,0,0\n")[0].uncertainty is None


def gauge(zero, header, *times):
    return f"# time zero: {zero}\nx,y,{header},wse\n" + "".join(f"10,20,{time},101\n" for time in times)


@pytest.mark.parametrize(
    "content",
    [
        gauge("2023-11-05 00:00", "datetime,tz_cd", "2023-11-05 01:30,CDT", "2023-11-05 01:30,CST"),
        gauge("2023-11-05 00:00", "date,time,Clock", "2023-11-05,01:30,PDT", "2023-11-05,01:30,PST"),
        gauge("2023-03-26 00:00", "time", "2023-03-26 01:30 CET", "26.03.2023 03:30 (CEST)"),
        gauge("2023-11-05T05:00Z", "time", "2023-11-05T01:30:00-05:00", "2023-11-05T01:30:00.000-0600"),
        gauge("2023-11-05 00:00 EDT", "time", "2023-11-05 1:30 AM edt", "2023-11-05T06:30Z"),
        gauge("2023-07-01 05:30 +05:30", "Date Time (GMT)", "2023-07-01 01:30", "2023-07-01 02:30"),
        gauge("2023-07-01 00:00 UTC", "datetime_mst", "2023-06-30 18:30", "2023-06-30 19:30"),
        gauge("2023-07-01 00:00 UTC", "time,UTC offset", "2023-07-01 07:00,5.5", "2023-06-30 22:30,-4"),
        gauge("2023-07-01 00:00", "time,tz", "2023-07-01 01:30,EST", "2023-07-01 02:30,EST"),
        gauge("2023-07-01 00:00", "time,timezone", "2023-07-01 01:30,JST", "2023-07-01 02:30,JST"),
        gauge("2023-07-01 00:00", "time_local", "2023-07-01 01:30", "2023-07-01 02:30"),
        "Time zone: America/Denver\n"
        + gauge("2023-03-12 00:00", "time", "2023-03-12 1:30", "2023-03-12 3:30"),
    ],
)
def test_time_zones_are_honoured(read, content):
    assert [each.when for each in read(content)] == [1.5 * 3600, 2.5 * 3600]


@pytest.mark.parametrize(
    ("title", "initials"),
    [
        ("Surveyor", ("CST", "CST")),
        ("surveyed_by", ("CST", "JB")),
        ("SurveyedBy", ("EST", "PDT")),
        ("Ref", ("CST", "JB")),
    ],
)
@pytest.mark.parametrize("note", ["", "# time zone: UTC\n"])
def test_initials_are_not_taken_for_time_zones(read, title, initials, note):
    rows = (f"2023-07-01 0{hour}:30,{each}" for hour, each in enumerate(initials, 1))
    found = read(note + gauge("2023-07-01 00:00", f"time,{title}", *rows))
    assert [each.when for each in found] == [1.5 * 3600, 2.5 * 3600]


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (gauge("2023-03-11 00:00", "time,tz_cd", "2023-03-13 01:00,EDT"), 1, "more than one time zone"),
        (gauge("2023-07-01 00:00", "time", "2023-07-01 6:00 EDT", "2023-07-01 6:00 UTC"), 1, "more than one"),
        (gauge("2023-07-01 00:00Z", "time", "2023-07-01 06:00"), 3, "has no time zone"),
        (gauge("2023-07-01 00:00", "time,tz", "2023-07-01 6:00,EDT", "2023-07-01 7:00,"), 4, "no time zone"),
        (gauge("2023-07-01 00:00Z", "time,tz", "2023-07-01 12:00,IST"), 3, "'IST' is not known"),
        (
            gauge("2023-07-01 00:00", "time,tz", "2023-07-01 6:00,EDT", "2023-07-01 7:00,ETD"),
            4,
            "'ETD' is not",
        ),
        (gauge("2023-07-01 00:00Z", "time,tz_offset", "2023-07-01 12:00,-300"), 3, "'-300' is not known"),
        (gauge("2023-07-01 00:00Z", "time (LST/LDT)", "2023-07-01 12:00"), 3, "'LST/LDT' is not known"),
        (gauge("2023-11-05 00:00", "time,tz", "2023-11-05 01:30,America/Chicago"), 3, "twice or never"),
        (gauge("2023-03-12 00:00", "time,tz_cd", "1:00,EST", "3:00,EDT"), 3, "give each its date"),
        (gauge("2023-07-01 00:00", "time", "2023-07-02 6:00", "7:00"), 4, "'7:00' is not a date"),
        (gauge("2023-07-01 00:00", "Logged", "2023-07-01 6:00", "2023-07-01 7:00"), 2, "--column time="),
    ],
)
def test_a_doubtful_time_is_refused(read, content, line, words):
    with pytest.raises(FormatError, match=words) as caught:
        read(content)
    assert caught.value.line == line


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
    book["2013"].append([30, 10, 102])
    book.save(tmp_path / "two.xlsx")
    assert [each.value for each in read_observations(tmp_path / "two.xlsx|2013", CASE)] == [101, 102]
    with pytest.raises(FormatError, match="no sheet 'Marks'; choose from Sheet, 2013"):
        read_observations(tmp_path / "two.xlsx|Marks", CASE)


def test_muncies_marks(data):
    folder = data / "srh/muncie-calibration"
    found = read_observations(folder / "HWMs.dat", open_case(next(folder.glob("*.srhhydro"))))
    assert [each.value / FOOT for each in found] == pytest.approx([952.42981, 945.54181])
    assert (found[0].x / FOOT, found[0].y / FOOT) == pytest.approx((413253.87, 1800957.98))
