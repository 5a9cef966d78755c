"""`cgrn predict` keeps every row, in any format, and loses nothing when it fails."""

import csv
import gzip
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cgrn
from cgrn.cli import blocks, reading, text_reader, workbooks
from cgrn.cli.writing import write_table

ENDINGS = ["csv", "tsv", "xyz", "tec", "csv.gz", "tsv.xz", "xyz.bz2", "parquet", "xlsx"]


@pytest.fixture
def model(cli):
    """Write m.cgrn, which gives 2 x - y."""
    X = np.random.default_rng(0).uniform(-9, 9, (9, 2))
    network = cgrn.RegularizationNetwork(smoothing=0).fit(X, X @ [2, -1]).network_
    network.replace(input_names=["x", "y"], output_names=["f"]).save("m.cgrn")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text_reader, "BLOCK_SIZE", 60)
    monkeypatch.setattr(text_reader, "MOST_LINES", 4)
    monkeypatch.setattr(reading, "_PARQUET_CELLS", 20)


def test_inputs_may_rename_some_columns(cli, drag, save_table):
    named = cli("predict m.cgrn t.csv").out
    save_table("angle,v", drag[0][:, ::-1])
    assert cli("predict m.cgrn t.csv --inputs v angle").out == named.replace("speed", "v")


def test_predict_matches_columns_by_name_and_loses_no_digit(cli, drag, save_table):
    X = drag[0][:7] * 0.9 + 0.4
    save_table("ANGLE,other,Speed", X[:, 1], X[:, 0] + 1, X[:, 0])
    result = cli("predict m.cgrn t.csv")
    assert result.out.startswith("speed,angle,drag_predicted\n")
    written = np.loadtxt(io.StringIO(result.out), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written, np.column_stack([X, cgrn.load("m.cgrn")(X)]))
    Path("p.csv").write_text("x,y_predicted\n1,2\n")
    assert cli("predict m.cgrn t.csv -o p.csv").out == ""
    assert Path("p.csv").read_text() == result.out


def test_predict_keeps_columns_as_text_and_warns_of_extrapolation(cli, drag):
    Path("t.csv").write_text("id,speed,angle,drag\n007,9,4,1\n=A1,99,4,\n")
    result = cli("predict m.cgrn t.csv --keep id drag")
    header, first, second = result.out.splitlines()
    assert header == "id,drag,speed,angle,drag_predicted"
    assert (first[:14], second[:14]) == ("007,1,9.0,4.0,", "'=A1,,99.0,4.0")
    assert "outside the training data: 1 of 2, the first being row 3" in result.err


def test_a_guarded_name_is_found_again(cli, drag):
    cgrn.load("m.cgrn").replace(input_names=["-Cp", "=b"]).save("m.cgrn")
    Path("t.csv").write_text("=b,-Cp\n4,9\n")
    first = cli("predict m.cgrn t.csv -o p.csv"), cli("predict m.cgrn p.csv")
    assert first[1].out == Path("p.csv").read_text()
    assert first[1].out.startswith("'-Cp,'=b,drag_predicted\n9.0,4.0,")


def test_a_model_without_names_needs_its_inputs_named(cli, drag):
    named = cli("predict m.cgrn t.csv").out
    cgrn.load("m.cgrn").replace(input_names=None, output_names=None).save("m.cgrn")
    assert "with --inputs" in cli("predict m.cgrn t.csv").err
    assert cli("predict m.cgrn t.csv --inputs speed angle").out == named.replace("drag", "y")


def test_a_row_with_a_missing_input_keeps_its_place(cli, model):
    Path("q.csv").write_text("id,x,y\na,,\nb,1,1\nc,NaN,2\nd,3,******\n")
    result = cli("predict m.cgrn q.csv --keep id")
    _, a, b, c, d = result.out.splitlines()
    assert (a, c, d) == ("a,,,", "c,,2.0,", "d,3.0,,")
    assert float(b.split(",")[3]) == pytest.approx(1)
    assert "no answer: 3 of 4, the first being row 2" in result.err
    assert "outside" not in result.err


@pytest.mark.parametrize("blank", [",", ",,"])
def test_an_empty_query_keeps_its_place_but_for_a_sheet_s_foot(cli, model, small_blocks, blank):
    end = blank[1:]
    rows = [f"1,1{end}"] * 20 + [blank] * 40 + [f"1,1{end}", "", blank, f"1,1{end}"] + [blank] * 50
    Path("q.csv").write_text("\n".join([f"x,y{end and ',note'}", *rows]))
    answers = pl.read_csv(cli("predict m.cgrn q.csv").out.encode())["f_predicted"]
    assert answers.is_null().to_list() == [False] * 20 + [True] * 40 + [False, True, False]


@pytest.mark.parametrize("blank", ["", '""'])
def test_under_one_name_an_empty_line_is_a_query(cli, blank):
    cgrn.RegularizationNetwork().fit([[0], [1], [4]], [0, 1, 4]).network_.save("m.cgrn")
    Path("q.csv").write_text(f"x\n1\n{blank}\n3\n\n")
    written = pl.read_csv(cli("predict m.cgrn q.csv --inputs x").out.encode())
    assert written["x"].to_list() == [1, None, 3]


@pytest.mark.parametrize("rows", ["1,2,3,4\n", "1,2,3,4,5,6\n", "1,2,3,4,5,6\n1,2,3,4\n"])
def test_a_ragged_row_is_refused_though_the_columns_used_are_whole(cli, model, small_blocks, rows):
    Path("q.csv").write_text("a,x,y,b,c\n" + "1,2,3,4,5\n" * 30 + rows + "1,2,3,4,5\n")
    assert "q.csv, row 32" in cli("predict m.cgrn q.csv").err


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_format_reads_back_and_replaces_only_predictions(cli, model, small_blocks, ending):
    Path("q.csv").write_text("x,y\n1e-12,\n" + "".join(f"{k / 8},0.1\n" for k in range(30)))
    for _ in range(2):
        assert cli(f"predict m.cgrn q.csv -o p[1].{ending}").status == 0
    assert cli(f"predict m.cgrn p[1].{ending}").out == cli("predict m.cgrn q.csv").out
    write_table(f"measured.{ending}", ["x", "f"], [pl.DataFrame([[1.0], [2.0]])])
    assert "not a table of predictions" in cli(f"predict m.cgrn q.csv -o measured.{ending}").err


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("p.xyz", np.loadtxt),
        ("p.tec", lambda name: np.loadtxt(name, skiprows=2)),
        ("p.tsv.gz", lambda name: np.loadtxt(name, delimiter="\t", skiprows=1)),
        ("p.parquet", pl.read_parquet),
    ],
)
def test_other_readers_agree(cli, model, name, read):
    Path("q.csv").write_text("x,y\n1,2\n3,1\n")
    cli(f"predict m.cgrn q.csv -o {name}")
    np.testing.assert_allclose(np.asarray(read(name)), [[1, 2, 0], [3, 1, 5]], atol=1e-9)


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet", "xlsx"])
def test_a_dash_is_standard_input(cli, drag, monkeypatch, ending):
    expected = cli("predict m.cgrn t.csv").out
    cli(f"predict m.cgrn t.csv -o p.{ending}")
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(f"p.{ending}").read_bytes()))
    )
    given, expected = (pl.read_csv(out.encode()) for out in (cli("predict m.cgrn -").out, expected))
    np.testing.assert_allclose(given, expected, rtol=1e-12)


def test_a_file_on_standard_input_is_not_replaced(cli, drag, monkeypatch):
    cli("predict m.cgrn t.csv -o p.csv")
    with open("p.csv") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "it is an input" in cli("predict m.cgrn - -o p.csv").err


def test_a_block_may_end_within_a_wrapped_row(cli, model, small_blocks, monkeypatch):
    monkeypatch.setattr(text_reader, "MOST_LINES", 5)
    Path("q.dat").write_text("t x y\n" + "".join(f"0 {k / 8}\n {k % 7}\n" for k in range(60)))
    written = pl.read_csv(cli("predict m.cgrn q.dat").out.encode())
    assert written.select("x", "y").rows() == [(k / 8, k % 7) for k in range(60)]


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_blocks_may_end_anywhere(cli, model, small_blocks, separator):
    random = np.random.default_rng(0)
    remarks = ["a"] * 12 + ["b c", 'd,"e";', "f\n# g\n\n1,2,3\n" * 6 + "h"]
    rows = [[random.choice(remarks), *random.integers(-40, 40, 2) / 8] for _ in range(150)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\r\n")
    for row in [["note", "x", "y"], *rows]:
        writer.writerow(row)
        text.write(random.choice([""] * 20 + ["\n", '# an "odd\n', "# 1 2\n"]))
    Path("q.csv").write_text(text.getvalue(), newline="")
    _, *written = csv.reader(io.StringIO(cli("predict m.cgrn q.csv --keep note").out))
    assert [[note, float(x), float(y)] for note, x, y, _ in written] == rows


def test_plain_blocks_are_read_straight_as_numbers(cli, model, small_blocks, monkeypatch):
    monkeypatch.delattr(blocks, "read_irregular")
    Path("q.csv").write_text("id,x,y\n" + '"a",1.5,2\n' * 40 + "b,,2\n" * 40)
    assert "40 of 80, the first being row 42" in cli("predict m.cgrn q.csv").err


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.5", "row 52, column 2: this cell is missing"),
        ("1.5,2,3", "row 52, column 3: this cell is one too many"),
        ("1.5,two", "row 52, column 2 ('y'): 'two' is not"),
        ("inf,2", "row 52, column 1 ('x'): 'inf' is not"),
        ('"1,5",2', "row 52, column 1 ('x'): '1,5' does not use"),
        ("x,y", "row 52: this repeats the header"),
        ('"1.5,2', "row 52: a quoted cell"),
        ("\udcb0,2", "row 52: this is not utf-8"),
    ],
)
def test_a_late_fault_is_named_and_the_old_file_stays(cli, model, small_blocks, row, message):
    lines = "x,y\n" + "1.5,2\n" * 50 + row + "\n" + "1.5,2\n" * 50
    Path("q.csv").write_text(lines, "utf-8", "surrogateescape")
    Path("p.csv.gz").write_bytes(old := gzip.compress(b"x,f_predicted\n1,2\n"))
    assert message in cli("predict m.cgrn q.csv -o p.csv.gz").err
    assert Path("p.csv.gz").read_bytes() == old
    assert len(list(Path().iterdir())) == 3


def test_text_stays_text_in_csv(tmp_path):
    cells = ["=1+2", "+A1", "-Cp", "@A1", "a;=1+2", 'a,"b"', "-1.5e3", "a;\n=1"]
    expected = ["'=1+2", "'+A1", "'-Cp", "'@A1", "a;'=1+2", 'a,"b"', "-1.5e3", "a;'\n'=1"]
    write_table(str(tmp_path / "p.csv"), cells, [pl.DataFrame([cells], orient="row")])
    with open(tmp_path / "p.csv", newline="") as stream:
        assert list(csv.reader(stream)) == [expected, expected]


def test_text_stays_text_in_a_workbook(tmp_path):
    cells, path = (
        ["=1+2", "{=A1}", "007", "1.10", "12E3", "mailto:a", "<r>a</r>"],
        tmp_path / "p.xlsx",
    )
    write_table(str(path), ["=A"], [pl.DataFrame([cells])])
    assert pl.read_excel(path).to_dict(as_series=False) == {"=A": cells}
    with zipfile.ZipFile(path) as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_a_table_too_long_for_a_worksheet_is_refused(cli, drag, monkeypatch):
    monkeypatch.setattr(workbooks, "_MOST_ROWS", 40)
    assert "Write .parquet or .csv" in cli("predict m.cgrn t.csv -o p.xlsx").err
    assert not Path("p.xlsx").exists()
