"""A table gives the clean file's numbers, or a message with the row, the column and the cause."""

import csv
import io
from argparse import Namespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrn.cli.samples import read_samples
from cgrn.cli.tables import read_table
from cgrn.cli.writing import to_csv

CLEAN = "speed,angle,drag\n1234.5,-0.25,3\n20,1.5,0.125\n7.75,2,-40\n"
NUMBERS = [[1234.5, -0.25, 3], [20, 1.5, 0.125], [7.75, 2, -40]]
HEADER, BODY = CLEAN.split("\n", 1)
SPACED, GERMAN = CLEAN.replace(",", "   "), CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Read a text as `fit --target drag` does, and return the names and the numbers."""
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def run(text, **options):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        defaults = {"encoding": "utf-8", "decimal": None, "inputs": [], "ignore": []}
        arguments = Namespace(table=str(path), target=["drag"], **defaults | options)
        X, Y, inputs, targets = read_samples(read_table(arguments, ["drag"]), arguments)
        return inputs + targets, np.hstack([X, Y]).tolist()

    return run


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
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_a_dialect_gives_the_clean_result(read, text):
    assert read(text) == (["speed", "angle", "drag"], NUMBERS)


FAULTS = {
    "empty cell": (CLEAN.replace(",1.5", ","), r"row 3, column 2 \('angle'\): the cell is empty"),
    "empty first cell": (CLEAN.replace(",", "\t").replace("1234.5", ""), "row 2, column 1.*empty"),
    "text": ("title\n\n" + CLEAN.replace("20", "n/a"), "row 5, column 1.*'n/a' is not"),
    "text in the first row": (CLEAN.replace("1234.5", "high"), "row 2, column 1.*'high'"),
    "spreadsheet error": (CLEAN.replace("20", "#N/A"), "row 3, column 1.*'#N/A'"),
    "first row of NaN": (f"{HEADER}\nnan,nan,nan\n{BODY}", "row 2, column 1.*'nan'"),
    "first row missing": (f"{HEADER}\nn/a,NA,#N/A\n{BODY}", "row 2, column 1.*'n/a'"),
    "overflow": (CLEAN.replace("20", "1e999"), "row 3, column 1.*not a finite number"),
    "two lines in a cell": (CLEAN.replace("20", '"2\n0"'), r"row 3, column 1.*'2\\n0' is not"),
    "underscore": (CLEAN.replace("20", "2_0"), "row 3, column 1.*'2_0'"),
    "column with units": (prefixed(CLEAN, "m,", "1 kg,", "2 kg,", "4 kg,"), "row 2, column 1"),
    "category": (prefixed(CLEAN, "metal,", "tin,", "tin,", "zinc,"), "row 2, column 1.*--ignore"),
    "short row": (CLEAN.replace("20,", ""), "row 3, column 3: this cell is missing"),
    "short row before remarks": ("x,drag,note\n1,2,\n3,4\n5,6,\n", "row 3, column 3.*missing"),
    "long row": (CLEAN.replace("1234", "1,234"), "row 2, column 4: this cell is one too many"),
    "longer row": (CLEAN.replace("20", "2,0,0,0"), "row 3, column 4.*has 6, not 3"),
    "long row before remarks": ("x,drag,note\n1,2,\n3,400,5,\n5,6,\n", "row 3, column 4.*many"),
    "unnamed row numbers": (prefixed(SPACED, "", "1 ", "2 ", "3 "), "row 2, column 4.*row numbers"),
    "named row numbers": (prefixed(CLEAN, "id,", "1,", "2,", "3,"), "column 1.*counts the rows"),
    "unnamed numbers": (CLEAN.replace("angle", ""), "row 2, column 2: the column has no name"),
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
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (prefixed(CLEAN, "metal,", "tin,", "tin,", "zinc,"), {"ignore": ["metal"]}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (("20 °C\n" + CLEAN).encode("cp1252"), {"encoding": "cp1252"}),
        (prefixed(CLEAN, "id,", "1,", "2,", "3,"), {"ignore": ["ID"]}),
        (prefixed(CLEAN, "a,a,", "1 m,,", "2,,", ",,"), {"inputs": ["speed", "angle"]}),
    ],
)
def test_an_option_settles_a_doubt(read, text, options):
    assert read(text, **options)[1] == NUMBERS


@pytest.mark.parametrize(("mark", "decimal"), [(".", "point"), (",", "comma")])
def test_a_stated_mark_settles_three_decimals(read, mark, decimal):
    assert read(f"x;drag\n900;3\n2{mark}500;4\n", decimal=decimal)[1] == [[900, 3], [2.5, 4]]


def test_a_stated_mark_does_not_turn_decimals_into_thousands(read):
    with pytest.raises(ValueError, match=r"row 2, column 1.*decimal mark"):
        read(GERMAN, decimal="point")


@pytest.mark.parametrize("text", ["x;drag\n1,250;3\n2,500;4\n", "x\tdrag\n1.250\t3\n2.500\t4\n"])
def test_three_decimals_in_every_cell_are_decimals(read, text):
    assert read(text)[1] == [[1.25, 3], [2.5, 4]]


def test_names_match_exactly_first_and_then_in_any_case_or_spacing(read):
    text = "  T   t   Wind Speed   DRAG\n1 2 3 4\n"
    names, numbers = read(text, inputs=["wind_speed", "t", "T"])
    assert (names, numbers) == (["Wind Speed", "t", "T", "DRAG"], [[3, 2, 1, 4]])


def test_units_are_not_a_sample_even_if_only_their_ones_are_used(read):
    with pytest.raises(ValueError, match="holds units"):
        read(f"{HEADER}\n1,deg,1\n{BODY}", inputs=["speed"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("year,drag\n2001,4\n2002,3\n2003,5\n", {}),
        ("year,x,drag\n2001,7,4\n2002,2,3\n2003,4,5\n", {"inputs": ["year", "x"]}),
        ("a,b,c,drag\n0.5,10,1,4\n1.5,20,1,3\n2.5,30,2,5\n3.5,40,3,5\n", {}),
        ("%O2,%CO2,drag\n5,2,3\n", {}),
    ],
)
def test_an_input_that_resembles_a_counter_or_a_comment_is_kept(read, text, options):
    assert read(text, **options)[0] == text.split()[0].split(",")


def test_what_is_left_out_is_told(read, capsys):
    read(prefixed(f"{HEADER}\nm/s,deg,N\n{BODY}", ",", ",", "0,", "1,", "2,") + "# 3,1,2,3")
    comment, units, index = capsys.readouterr().err.splitlines()
    assert "row 6: comments are left out, 1 in all" in comment
    assert "row 2: 'm/s deg N' is taken for units" in units
    assert "row 3, column 1: the column has no name and holds row numbers" in index


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_round_trip_to_the_bit(read, numbers):
    column = np.array(numbers)
    table = read(to_csv(["x", "drag"], [], [column, -column]))[1]
    assert np.array(table).tobytes() == np.column_stack([column, -column]).tobytes()


def test_text_stays_text_in_a_spreadsheet():
    cells = ["=1+2", "+A1", "-Cp", "@A1", "a;=1+2", 'a,"b"', "-1.5e3"]
    expected = ["'=1+2", "'+A1", "'-Cp", "'@A1", "a;'=1+2", 'a,"b"', "-1.5e3"]
    written = to_csv(cells, [[cell] for cell in cells], []).decode()
    assert list(csv.reader(io.StringIO(written))) == [expected, expected]
