"""A table gives the clean file's numbers, or a message with the row, the column and the cause."""

import bz2
import gzip
import io
import lzma
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xlsxwriter import Workbook

from cgrn.cli import _parser, reading
from cgrn.cli.layout import without_unit
from cgrn.cli.samples import read_samples
from cgrn.cli.writing import write_table

CLEAN = "speed,angle,drag\n1234.5,-0.25,3\n20,1.5,0.125\n7.75,2,-40\n"
NUMBERS = [[1234.5, -0.25, 3], [20, 1.5, 0.125], [7.75, 2, -40]]
HEADER, BODY = CLEAN.split("\n", 1)
SPACED, GERMAN = CLEAN.replace(",", "   "), CLEAN.replace(",", ";").replace(".", ",")
NAMES, BARE = HEADER.split(","), BODY.replace(",", " ")
ONE, TWO, THREE = BARE.splitlines(True)
WRAPPED = "".join(f" {a} {b}\n {c}\n" for a, b, c in NUMBERS)
COLUMNS = dict(zip(NAMES, np.transpose(NUMBERS), strict=True))
TECPLOT = 'TITLE = "drag"\nVARIABLES = "speed", "angle", "drag"\n'


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "t.csv"


@pytest.fixture(scope="module")
def read(path):
    """Read a text as `fit --target drag` does, and return the names and the rows."""
    parser = _parser()

    def run(text, options=""):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        words = ["fit", str(path), "-o", "m.cgrn", "--target", "drag", *options.split()]
        arguments = parser.parse_args(words)
        table = reading.read_table(arguments, ["drag", *arguments.inputs])
        X, Y, *_ = read_samples(table, arguments)
        return X.columns + Y.columns, [list(row) for row in X.hstack(Y).rows()]

    return run


def workbook(*sheets):
    """Each sheet is a list of rows, and starts at B2."""
    contents = io.BytesIO()
    with Workbook(contents) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for i, row in enumerate(rows):
                sheet.write_row(i + 1, 1, row)
    return contents.getvalue()


def parquet(**columns):
    contents = io.BytesIO()
    pl.DataFrame(columns, strict=False).write_parquet(contents)
    return contents.getvalue()


def prefixed(text, *cells):
    return "".join(cell + line for cell, line in zip(cells, text.splitlines(True), strict=True))


DIALECTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "aligned": prefixed(SPACED, "  ", " ", "\t", "   ").replace("\n", " \n"),
    "aligned by several tabs": CLEAN.replace(",", "\t\t", 3).replace(",", "\t"),
    "aligned with decimal commas": GERMAN.replace(";", " "),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Tunnel 2, drag; all runs\n\n" + CLEAN,
    "title with an odd quote": '"The 12 inch wing\n' + CLEAN,
    "title as wide as the table": "drag test results\n" + SPACED,
    "metadata": "sep=,\nMach,0.8\nTarget,drag\n1,2,3\n" + CLEAN,
    "groups above the header": "in,in,out\n" + CLEAN,
    "units": f"{HEADER}\nm/s,1/s,[N]\n{BODY}",
    "units and a rule": SPACED.replace("\n", "\nm/s N\n----- ----- ----\n", 1),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "comments": '# a "b\n' + CLEAN.replace("3\n", '3\n# 1,2,3\n# a "note\n% x\n! y\n'),
    "NumPy's header": "# " + SPACED,
    "a hash against the header": "#" + SPACED,
    "MATLAB's header": "%" + SPACED,
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "spaces around cells": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separator in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\n{BODY}",
    "pandas's row numbers": prefixed(CLEAN, ",", "5,", "0,", "2,"),
    "R's row numbers": prefixed(CLEAN, '"",', '"1",', '"2",', '"3",'),
    "remarks": prefixed(CLEAN, "note,", '"a, ""b""\nc",', ",", "run 1 of 5 at 3 m; ok,"),
    "labels": prefixed(CLEAN, "run,", "A1,", "A2,", "B1,"),
    "empty column": prefixed(CLEAN, "note,", ",", ",", ","),
    "Fortran": CLEAN.replace("1234.5", "1.2345D+03").replace("0.125", "+.125d0"),
    "Fortran's wrapped rows": " speed angle drag\n" + WRAPPED,
    "Tecplot's wrapped rows": TECPLOT + "ZONE I=3\n" + BARE.replace(" ", "\n"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "units that read as missing": f"{HEADER}\nm/s,none,*\n{BODY}",
    "a remark as wide as the table": "# drag in N\n" + CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "remarks under no name": HEADER + ",\n" + BODY.replace("\n", ",\n").replace("3,", "3,ok"),
    "inches": prefixed(CLEAN, "note,", 'pipe 12",', ",", 'pipe 6",'),
    "quotes after blanks": prefixed(CLEAN, "n,m,", 'a, "b,c",', "d,e,", "f,g,"),
    "a comment in a quoted cell": prefixed(CLEAN, "note,", '"a\n# b\n\n1,2,3",', ",", ","),
    "line breaks in names": '"speed\n(m/s)","angle\r\n(deg)","drag\n(N)"\n' + BODY,
    "a first cell like zlib's mark": prefixed(CLEAN, "f,", "x^2,", "x^3,", "x^4,"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "Parquet": parquet(**COLUMNS, __index_level_0__=[4, 2, 9], tags=[[1], [2], []]),
    "workbook": workbook([["Tunnel 2"], [], NAMES, ["m/s", "deg", "N"], *NUMBERS]),
    "units in brackets": "speed [m/s] angle [deg] drag [kg m/s2]\n" + BARE,
    "units against the names": "speed(m/s),angle[deg],drag(W/(m*K))\n" + BODY,
    "COMSOL": "% Model: a.mph\n% Description: drag\n% speed     angle     drag (N)\n" + BARE,
    "COMSOL's steps": "% speed     angle     drag (N) @ t=1\n" + BARE,
    "a German sheet's errors": GERMAN + "1;2;#NV\n3;4;#WERT!\n",
    "R's row names": prefixed('"speed" "angle" "drag"\n' + BARE, "", '"1" ', '"7" ', '"9" '),
    "R's named rows": prefixed('"speed","angle","drag"\n' + BODY, "", '"a",', '"b",', '"c",'),
    "Tecplot": TECPLOT + 'ZONE T="a", I=3, F=POINT\n' + BARE,
    "Tecplot with commas": "variables=speed,angle,drag\nzone i=3,j=1,f=point\n" + BODY,
    "Tecplot 360": 'VARIABLES = "speed"\n"angle"\n"drag"\nZONE T="E=1 block"\n I=1, J=1\n'
    f" DATAPACKING=POINT\n DT=(SINGLE SINGLE SINGLE )\n{ONE}ZONE I=2\n{TWO}{THREE}",
    "a title like Tecplot's": "variables = 3\n" + CLEAN,
    "OpenFOAM": "# Force coefficients\n# dragDir : (1 0 0)\n#\n# speed     \tangle    \tdrag  \n"
    + BARE.replace(" ", "  \t"),
    "OpenFOAM's vectors": "# speed \t(angle drag)\n1234.5\t(-0.25 3)\n20\t(1.5 0.125)\n"
    "7.75\t(2 -40)\n",
    "Fluent's report": '"drag-rfile"\n"speed" "drag etc.."\n("speed" "angle" "drag")\n' + BARE,
    "Fluent's curves": '(title "drag")\n(labels "speed" "angle" "drag")\n\n((xy/key/label "a")\n'
    + BODY.replace(",", "\t")
    + ")\n",
    "SU2": '   "speed"   ,    "angle"    ,   "drag"   \n' + BODY.replace(",", ",      "),
    "XFOIL": " XFOIL   Version 6.99\n\n 1 1 Reynolds number fixed\n Mach =   0.000\n\n"
    "  speed  angle  drag\n ------ ------ -----\n" + BARE,
    "GMT": f"# speed angle drag\n> -Z1 first\n{ONE}{TWO}>\n{THREE}",
    "Geosoft": f"/ XYZ EXPORT [01/02/2024]\n/  speed  angle  drag\n/====== ====== =====\n"
    f"//Flight 1\nLine  10\n{ONE}{TWO}Tie 900.1\n{THREE}",
    "names with another separator": "# Columns: speed, angle, drag\n" + BARE,
    "failed runs": f"{HEADER}\n******,1,******\n1,2,\n{BODY}3,,NaN\n4,5,#N/A\n6,7,-nan(ind)\n",
    "a first row of NaN": f"{HEADER}\nnan,nan,nan\nn/a,NA,#N/A\n{BODY}",
    "a failed run's own words": prefixed(CLEAN + "1,2,\n", "state,", "ok,", "ok,", "ok,", "no,"),
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_a_dialect_gives_the_clean_result(read, text):
    names, numbers = read(text)
    assert (list(map(without_unit, names)), numbers) == (["speed", "angle", "drag"], NUMBERS)


FAULTS = {
    "empty cell": (CLEAN.replace(",1.5", ","), r"row 3, column 2 \('angle'\): the cell is empty"),
    "empty first cell": (CLEAN.replace(",", "\t").replace("1234.5", ""), "row 2, column 1.*empty"),
    "text": ("title\n\n" + CLEAN.replace("20", "n/a"), "row 5, column 1.*'n/a' is a missing"),
    "text in the first row": (CLEAN.replace("1234.5", "high"), "row 2, column 1.*'high'"),
    "spreadsheet error": (CLEAN.replace("20", "#N/A"), "row 3, column 1.*'#N/A'"),
    "overflow": (CLEAN.replace("20", "1e999"), "row 3, column 1.*not a finite number"),
    "two lines in a cell": (CLEAN.replace("20", '"2\n0"'), r"row 3, column 1.*'2\\n0' is not"),
    "underscore": (CLEAN.replace("20", "2_0"), "row 3, column 1.*'2_0'"),
    "column with units": (prefixed(CLEAN, "m,", "1 kg,", "2 kg,", "4 kg,"), "row 2, column 1"),
    "short row": (CLEAN.replace("20,", ""), "row 3, column 3: this cell is missing"),
    "short row before remarks": ("x,drag,note\n1,2,\n3,4\n5,6,\n", "row 3, column 3.*missing"),
    "long row": (CLEAN.replace("1234", "1,234"), "row 2, column 4: this cell is one too many"),
    "longer row": (CLEAN.replace("20", "2,0,0,0"), "row 3, column 4.*has 6, not 3"),
    "long row before remarks": ("x,drag,note\n1,2,\n3,400,5,\n5,6,\n", "row 3, column 4.*many"),
    "unnamed row numbers": (prefixed(SPACED, "", "1 ", "2 ", "3 "), "row 2, column 4.*row numbers"),
    "named row numbers": (prefixed(CLEAN, "id,", "1,", "2,", "3,"), "column 1.*counts the rows"),
    "unnamed numbers": (CLEAN.replace("angle", ""), "row 2, column 2: the column has no name"),
    "a gap in a category": (
        "gas,drag\nair,1\nair,2\n,3\nneon,4\nneon,5\n",
        "row 4, column 1.*the cell is empty",
    ),
    "a footer": (SPACED + "Loop time of 1.2 s\n", "row 5.*--last-line 4"),
    "totals": (prefixed(CLEAN, "run,", "a,", "b,", "Total,"), "row 4, column 1.*summary"),
    "thousands": (CLEAN.replace("1234.5", '"1,234.5"'), "row 2, column 1.*thousands"),
    "whole thousands": (CLEAN.replace("20", '"2,000"'), "row 3, column 1.*thousands"),
    "thousands points": (GERMAN.replace("20", "2.000"), "row 3, column 1.*thousands"),
    "either, with tabs": ("x\tdrag\n1,250\t3\n2,500\t4\n", "row 2, column 1.*may group"),
    "either, with semicolons": ("x;drag\n3;1.250\n4;2.500\n", "row 2, column 2.*may group"),
    "either, in some cells": ("x\tdrag\n900\t3\n2.500\t4\n", "row 3, column 1.*may group"),
    "two marks": (GERMAN.replace("1,5", "1.5"), "row 3, column 2.*decimal mark"),
    "repeated target": (CLEAN.replace("angle", "drag"), "row 1: columns 2 and 3 are each"),
    "repeated input": (CLEAN.replace("angle", "speed"), "row 1: columns 1 and 2 are each"),
    "repeated header": (CLEAN + CLEAN, "row 5: this repeats the header in row 1"),
    "units with a 1": (f"{HEADER}\n-,deg,1\n{BODY}", "row 2, column 1.*holds units, remove"),
    "units from a 1": (f"{HEADER}\n1,deg,N\n{BODY}", "row 2, column 2.*holds units, remove"),
    "scaled units": (GERMAN.replace("\n", "\n°C;1/min;10^3 kg\n", 1), "row 2.*holds units"),
    "runs from 1001": (prefixed(CLEAN, "id,", "1001,", "1002,", "1003,"), "counts the rows"),
    "a run missing": ("id,x,drag\n1,5,1\n2,3,1\n4,8,2\n5,1,3\n", "column 1.*counts the rows"),
    "two headers": (SPACED.replace("\n", "\n# drag in N\n", 1), "both row 1 and row 2"),
    "no header": (BODY, "row 1: the table needs a row of names"),
    "no such column": ("Runs\nx,lift\nm,N\n1,2\n", "row 2: no column.*There are 'x', 'lift'"),
    "no rows": (HEADER, "no rows under the header"),
    "no inputs": ("drag\n1\n2\n", "no column of numbers left"),
    "nothing": ("", "no table"),
    "open quote": (CLEAN.replace("20", '"20'), "row 3: a quoted cell"),
    "text after a quote": (CLEAN.replace("20", '"2"0'), "row 3: a quoted cell"),
    "Latin-1": (f"{HEADER}\nm/s,°,N\n{BODY}".encode("cp1252"), "row 2: .*--encoding"),
    "UTF-16": (CLEAN.encode("utf-16"), "row 1: .*--encoding"),
    "UTF-16 with no mark": (CLEAN.encode("utf-16-le"), "row 1: .*--encoding"),
    "an overflowed input": (CLEAN.replace("1234.5", "******"), "row 2, column 1.*missing value"),
    "every run failed": ("x,drag\n1,\n2,NaN\n", "missing in every row"),
    "run together": (SPACED.replace("   -0.25", "-0.25"), "row 2.*run together"),
    "wrapped": (SPACED.replace("1.5   ", "1.5\n"), "row 3.*goes on in the next"),
    "wrapped, or a name in two words": ("a b drag c\n" + "1 2\n" * 4, "row 2.*No row fits"),
    "wrapped, with a line lost": ("a b drag\n" + WRAPPED * 9 + "1\n" + WRAPPED, "row 62"),
    "repeat counts": (SPACED.replace("1.5   0.125", "2*1.5"), "row 3.*counts of repeats"),
    "a row commented out": (CLEAN.replace("20", "#20"), "row 3.*--comment '#'"),
    "day or month": (prefixed(CLEAN, "t,", *["01/02/2024,"] * 3), "row 2.*day or the month"),
    "a short year": (prefixed(CLEAN, "t,", *["03-02-24,"] * 3), "row 2.*day or the month"),
    "a month in words": (prefixed(CLEAN, "t,", *["2 Mar 2024,"] * 3), "row 2.*--date-format"),
    "a remark after a row": (SPACED.replace("3\n", "3 # ok\n"), "row 2.*--comment '#'"),
    "files joined": (f"# {SPACED}# angle speed drag\n{ONE}", "row 5.*another order"),
    "no such day": (prefixed(CLEAN, "t,", *["2023-02-29,"] * 3), "row 2.*is not a date"),
    "Tecplot's names on three lines": (
        'VARIABLES = "speed"\n"angle"\n"drag"\nZONE I=3\n' + BARE.replace("20", "x"),
        "row 6, column 1",
    ),
    "Tecplot's blocks": (TECPLOT + "ZONE I=3, F=BLOCK\n" + BARE, "row 3.*packed in blocks"),
    "Tecplot's elements": (TECPLOT + "ZONE N=3, E=1, F=FEPOINT\n" + BARE + "1 2 3\n", "elements"),
    "gzip cut short": (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "Parquet cut short": (parquet(**COLUMNS)[:-9], "damaged Parquet"),
    "workbook cut short": (workbook([NAMES])[:-99], "damaged workbook"),
    "empty sheet": (workbook([]), "no table"),
    "text in a sheet": (workbook([NAMES, [5, 2, 3], [4, "?", 6]]), r"row 4, .*'angle'.*'\?'"),
    "null in Parquet": (parquet(x=[1, None], drag=[2, 3]), "row 2, column 1.*empty"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (prefixed(CLEAN, "metal,", "tin,", "tin,", "zinc,"), "--ignore metal"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (("20 °C\n" + CLEAN).encode("cp1252"), "--encoding cp1252"),
        (prefixed(CLEAN, "id,", "1,", "2,", "3,"), "--ignore ID"),
        (prefixed(CLEAN, "a,a,", "1 m,,", "2,,", ",,"), "--inputs speed angle"),
        (f"{HEADER}\n#1,2,3\n#x\n{BODY}".replace("-40", "-40 #ok"), "--comment #"),
        (f"@ speed angle drag\n{ONE}@@ 1 2\n{TWO}{THREE}", "--comment @"),
        ("x,y,drag\n1,2,3\n" + CLEAN, "--skip 2"),
        (CLEAN + '\n[Faces]\n0,1,2\n"', "--last-line 5"),
        (
            f"{TECPLOT}ZONE N=3, E=1, F=FEPOINT\n{BARE}1 2 3\n",
            "--columns speed angle drag --skip 3 --last-line 6",
        ),
        (workbook([["Notes"]], [NAMES, *NUMBERS]), "--sheet Sheet2"),
        *(
            (text, "--columns speed angle drag")
            for text in [
                BODY,
                BARE,
                WRAPPED,
                BARE.replace(".", ","),
                GERMAN.partition("\n")[2],
                BODY.replace(",", ", "),
                "a,b,c\n" + BODY,
                "Run of 3 May 2024\n3\n" + BARE,
                f"> a\n{ONE}> b 1\n{TWO}{THREE}",
                TECPLOT.replace("speed", "v") + BARE,
                parquet(a=COLUMNS["speed"], b=COLUMNS["angle"], c=COLUMNS["drag"]),
            ]
        ),
        ("3 1 1\n" + BARE, "--skip 1 --columns speed angle drag"),
    ],
)
def test_an_option_settles_a_doubt(read, text, options):
    assert read(text, options)[1] == NUMBERS


@pytest.mark.parametrize(("mark", "decimal"), [(".", "point"), (",", "comma")])
def test_a_stated_mark_settles_three_decimals(read, mark, decimal):
    assert read(f"x;drag\n900;3\n2{mark}500;4\n", f"--decimal {decimal}")[1] == [[900, 3], [2.5, 4]]


def test_a_stated_mark_does_not_turn_decimals_into_thousands(read):
    with pytest.raises(ValueError, match=r"row 2, column 1.*decimal mark"):
        read(GERMAN, "--decimal point")


@pytest.mark.parametrize("text", ["x;drag\n1,250;3\n2,500;4\n", "x\tdrag\n1.250\t3\n2.500\t4\n"])
def test_three_decimals_in_every_cell_are_decimals(read, text):
    assert read(text)[1] == [[1.25, 3], [2.5, 4]]


def test_names_match_exactly_first_and_then_in_any_case_or_spacing(read):
    text = "  T   t   Wind Speed   DRAG\n1 2 3 4\n"
    names, numbers = read(text, "--inputs wind_speed t T")
    assert (names, numbers) == (["Wind Speed", "t", "T", "DRAG"], [[3, 2, 1, 4]])


def test_units_are_not_a_sample_even_if_only_their_ones_are_used(read):
    with pytest.raises(ValueError, match="holds units"):
        read(f"{HEADER}\n1,deg,1\n{BODY}", "--inputs speed")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("year,drag\n2001,4\n2002,3\n2003,5\n", ""),
        ("year,x,drag\n2001,7,4\n2002,2,3\n2003,4,5\n", "--inputs year x"),
        ("a,b,c,drag\n0.5,10,1,4\n1.5,20,1,3\n2.5,30,2,5\n3.5,40,3,5\n", ""),
        ("%O2,%CO2,drag\n5,2,3\n", ""),
    ],
)
def test_an_input_that_resembles_a_counter_or_a_comment_is_kept(read, text, options):
    assert read(text, options)[0] == text.split()[0].split(",")


def test_what_is_left_out_is_told(read, capsys):
    read(prefixed(f"{HEADER}\nm/s,deg,N\n{BODY}", ",", ",", "0,", "1,", "2,") + "# 3,1,2,3")
    units, comment, index = capsys.readouterr().err.splitlines()
    assert "row 6: comments and dividers are left out, 1 in all" in comment
    assert "row 2: 'm/s deg N' is taken for units" in units
    assert "row 3, column 1: the column has no name and holds row numbers" in index


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BARE.replace("\n", " 1\n"), "row 1, column 4.*has 4, not 3, as --columns"),
        (BARE.replace(" 3\n", "\n"), "row 1, column 3: this cell is missing"),
        (BARE.replace("1234.5", "high"), "row 1, column 1.*'high'"),
    ],
)
def test_given_names_hide_no_faulty_first_row(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "--columns speed angle drag")


def test_failed_runs_are_counted_and_named(read, capsys):
    read(f"title\n{HEADER}\n1,2,\n{BODY}3,4,NaN\n")
    assert "2 failed runs, rows 3, 7." in capsys.readouterr().err


def test_fortran_s_long_exponents_are_numbers(read):
    rows = read("x drag\n0.123456-101 -.5+100\n1.0D0 2\n")[1]
    assert rows == [[0.123456e-101, -0.5e100], [1, 2]]


def test_a_sheet_s_small_numbers_keep_their_digits(read):
    rows = [[1.23456789012345e-15, 0.123456789012345], [2, 1e300]]
    assert read(workbook([["x", "drag"], *rows]))[1] == rows


def test_levels_that_may_be_missing_or_the_same_are_refused(read):
    text = "gas,drag\nair,1\nair,2\nnone,3\nnone,4\nNA,5\n"
    with pytest.raises(ValueError, match=r"row 6.*'NA' may be a missing value"):
        read(text)
    with pytest.raises(ValueError, match=r"row 3.*'1\.10' is the same number as '1\.1'"):
        read("k,drag\n1.1,1\n1.10,2\n1.2,3\n", "--kinds k=category")


def test_inputs_keep_their_units(read):
    assert read("x [m],drag\n1,2\n")[0] == ["x [m]", "drag"]
    assert read("x [m],x [ft],y (s),drag [N]\n1,2,3,4\n")[0] == ["x [m]", "x [ft]", "y (s)", "drag"]
    with pytest.raises(ValueError, match=r"no column is named 'x\[km\]'"):
        read("x [m],drag\n1,2\n", "--inputs x[km]")


@pytest.mark.parametrize(
    ("cell", "options", "hour"),
    [
        ("2024-03-02", "", 0),
        ("2024/3/2 05:00", "", 5),
        ("2024-03-02T05:00:00.000Z", "", 5),
        ("2024-03-02 07:00:00+02:00", "", 5),
        ("2024-03-02 05:00:00 UTC", "", 5),
        ("02.03.2024", "--date-format %d.%m.%Y", 0),
        ("Mar02/2024", "--date-format %b%d/%Y", 0),
        ("20240302", "--date-format %Y%m%d --kinds t=time", 0),
    ],
)
def test_dates_are_times_in_utc(read, cell, options, hour):
    assert read(f"t,drag\n{cell},1\n", options)[1] == [[datetime(2024, 3, 2, hour, tzinfo=UTC), 1]]


def test_words_that_repeat_are_a_category(read):
    levels = ["None", "tin", "None", "tin"]
    text = "coat,drag\n" + "".join(f"{level},1\n" for level in levels)
    assert [row[0] for row in read(text)[1]] == levels
    assert read("alloy,drag\n6061,1\n7075-T6,2\n", "--kinds alloy=category")[1][0][0] == "6061"


@settings(max_examples=30)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_round_trip_to_the_bit(read, path, numbers):
    column = np.array(numbers)
    write_table(str(path), ["x", "drag"], [pl.DataFrame([column, -column])])
    table = read(path.read_bytes())[1]
    assert np.array(table).tobytes() == np.column_stack([column, -column]).tobytes()
