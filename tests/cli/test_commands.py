"""What each subcommand does, and how it fails."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.interpolate import RBFInterpolator

import cgrn
from cgrn import RegularizationNetwork
from cgrn.cli.wording import CommandWording
from cgrn.model.kernels import get_kernel
from cgrn.solvers.interface import ill_conditioned, not_converged

DEFAULT = "fit t.csv --target drag -o new.cgrn"
FIT = f"{DEFAULT} --model regularization"


def printed_errors(result):
    """Return the RMS and the largest error of the last target."""
    assert result.status == 0, result.err
    return [float(word) for word in result.out.splitlines()[-1].split()[1:3]]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_fit_saves_the_model_that_python_fits(cli, drag):
    assert cli(FIT).status == 0
    assert Path("new.cgrn").read_bytes() == Path("m.cgrn").read_bytes()


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("--model additive --n-centers 5", cgrn.AdditiveNetwork(n_centers=5)),
        ("--layers 3,2", cgrn.LayeredNetwork((3, 2))),
        ("--n-ridges 1", cgrn.RidgeNetwork(1)),
        ("--model hyperbf --n-centers 40 --kernel gaussian", cgrn.HyperBF(40, "gaussian")),
        ("--max-error 20.5", RegularizationNetwork(max_error=20.5)),
    ],
)
def test_options_reach_the_estimator(cli, drag, options, estimator):
    X, y = drag
    result = cli(f"{DEFAULT} --outside clamp {options}")
    network = cgrn.load("new.cgrn")
    assert network.outside == "clamp"
    np.testing.assert_allclose(network(X), estimator.fit(X, y).predict(X), rtol=1e-6)
    assert printed_errors(result)[0] == pytest.approx(estimator.error_estimate_, rel=1e-3)


def test_the_default_is_a_search_that_says_what_it_tried(cli, save_table):
    x = np.linspace(0, 1, 12) ** 2
    save_table("x,drag", x, 3 * x + np.sin(40 * x))
    result, model = cli(DEFAULT), cgrn.AutoNetwork().fit(x[:, None], 3 * x + np.sin(40 * x))
    assert f"chosen:   {model.chosen_}" in result.out
    assert str(model.trials_) in result.out
    np.testing.assert_array_equal(cgrn.load("new.cgrn")(x[:, None]), model.predict(x[:, None]))


def test_several_targets_and_chosen_inputs(cli, drag):
    assert cli("fit t.csv --target DRAG angle --inputs Speed --degree 1 -o new.cgrn").status == 0
    network = cgrn.load("new.cgrn")
    assert (network.input_names, network.output_names) == (("speed",), ("drag", "angle"))


def test_the_error_is_that_of_refitting_without_each_row(cli, drag):
    X, y = drag
    misses = [
        y[i] - RBFInterpolator(np.delete(X, i, 0), np.delete(y, i))(X[[i]])[0] for i in range(40)
    ]
    result = cli(f"{FIT} --smoothing 0 --metric euclidean")
    expected = [np.sqrt(np.mean(np.square(misses))), np.abs(misses).max()]
    np.testing.assert_allclose(printed_errors(result), expected, rtol=1e-3)


def test_repeated_rows_do_not_flatter_the_error(cli, save_table):
    noise = np.random.default_rng(0).normal(size=(60, 3))
    save_table("a,b,drag", np.vstack([noise, noise]))
    assert printed_errors(cli(f"{FIT} --smoothing 0"))[0] > 0.9


def test_a_model_too_small_to_validate_is_saved(cli, save_table):
    save_table("x,drag", [3, 5], [1, 2])
    result = cli(FIT)
    assert (result.status, result.err) == (0, "")
    assert "The data cannot show the error" in result.out
    assert "RMS" not in result.out
    assert cgrn.load("new.cgrn")([4]) == pytest.approx(1.5)


@pytest.mark.filterwarnings("default")
def test_an_estimator_s_messages_use_the_file_s_rows_and_the_options(cli, drag, save_table):
    X, y = drag
    save_table("title\n\na,b,drag", np.vstack([X, X[0]]), np.append(y, -1))
    assert "warning: t.csv: Rows 4, 44 repeat a point" in cli(f"{FIT} --smoothing 0").err
    save_table("a,b,drag", np.vstack([X, [1e12, 0]]), np.append(y, 0))
    assert "error: Row 42 of t.csv" in cli(FIT).err
    assert "--n-centers must be" in cli(f"{FIT} --n-centers 0").err


@pytest.mark.filterwarnings("default")
def test_a_remedy_is_one_that_the_command_offers(cli, drag, save_table):
    X, y = drag
    save_table("a,b,drag", np.vstack([X, X[0] + 1e-4]), np.append(y, y[0] + 500))
    assert "--smoothing, or leave it out" in cli(f"{FIT} --smoothing 0").err
    assert "None" not in cli(f"{FIT} --epsilon -1").err
    kernel = get_kernel("gaussian")
    for error in (ill_conditioned(kernel, 0.1, 1e-6), not_converged(kernel)):
        text = CommandWording("t.csv", ["smoothing", "epsilon", "n_centers"]).say(error)
        assert "more --smoothing" in text
        assert not any(word in text for word in ("`", "tol", "Network"))


def test_a_fault_in_measuring_the_error_is_told(cli, drag, monkeypatch):
    def fail(self):
        raise ValueError("shapes differ")

    monkeypatch.setattr(RegularizationNetwork, "error_estimate_", property(fail))
    assert "could not be estimated. shapes differ" in cli(FIT).err


@pytest.mark.parametrize("options", ["", "--n-centers 10"])
def test_the_row_of_the_largest_error_is_named(cli, drag, save_table, options):
    X, y = drag
    save_table("title\na,b,drag", X, y + 3000 * (np.arange(40) == 17))
    assert cli(f"{FIT} {options}").out.splitlines()[-1].split()[3] == "20"


@pytest.mark.filterwarnings("default")
def test_a_row_set_aside_is_named_and_is_not_in_the_error(cli, save_table):
    X = np.random.default_rng(0).random((80, 2))
    y = np.sin(4 * X[:, 0]) * X[:, 1]
    save_table("a,b,drag", np.vstack([X, [1e14, 0]]), np.append(y, 1e6))
    result = cli(f"{FIT} --model hyperbf")
    (warning,) = result.err.splitlines()
    assert "t.csv: Rows 82 " in warning
    assert printed_errors(result)[0] < 0.1 * y.std()


def test_a_marked_name_is_found_with_or_without_its_mark(cli, drag, save_table):
    save_table("%drag,a,b", drag[1], drag[0])
    for name in ("drag", "%drag"):
        assert cli(f"fit -o new.cgrn t.csv --degree 1 --target {name}").status == 0
        assert cgrn.load("new.cgrn").output_names == ("drag",)


@pytest.mark.parametrize(("along", "drawn"), [("C a", {"a", "c"}), ("b", {"b"})])
def test_plot_draws_along_the_chosen_inputs(cli, save_table, along, drawn):
    X = np.random.default_rng(0).random((30, 3))
    save_table("a,b,c,drag", X, X.prod(axis=1))
    cli(FIT)
    assert cli(f"plot new.cgrn -o p.svg --along {along}").status == 0
    picture = Path("p.svg").read_text(encoding="utf-8")
    assert {name for name in "abc" if f"<!-- {name} -->" in picture} == drawn
    assert ("<!-- at b = " in picture) == (len(drawn) == 2)


def test_info_lists_the_inputs_in_order_and_escapes_control_characters(cli, drag):
    cgrn.load("m.cgrn").replace(output_names=["a\x1b[2J"]).save("m.cgrn")
    lines = [line.split() for line in cli("info m.cgrn").out.splitlines()]
    angles = drag[0][:, 1]
    assert lines[3] == ["x[1]", "angle", str(angles.min()), "to", str(angles.max())]
    assert lines[4] == ["y[0]", r"a\x1b[2J"]


def test_export_writes_what_python_does_and_replaces_its_own_files(cli, drag):
    assert cli("export m.cgrn").status == cli("export m.cgrn --prefix wing").status == 0
    for path in cgrn.load("m.cgrn").export_c("python/m", prefix="wing"):
        assert Path(path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("words", "label"),
    [("", "40 centres"), ("t.csv", "predicted drag"), ("--kind slices", "angle")],
)
def test_plot_draws_the_kind_that_suits(cli, drag, words, label):
    assert cli(f"plot m.cgrn {words} -o p.svg") == (0, "", "")
    assert f"<!-- {label} -->" in Path("p.svg").read_text(encoding="utf-8")


def test_plot_draws_a_chosen_target_and_components(cli, drag):
    cli("fit t.csv --target drag angle --model additive -o two.cgrn")
    assert "--target: drag, angle" in cli("plot two.cgrn -o p.png").err
    assert cli("plot two.cgrn t.csv --target Angle -o p.png").status == 0
    assert imread("p.png").std() > 0
    cli("plot two.cgrn t.csv --target angle --kind components -o p.svg")
    assert "effect on angle" in Path("p.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required: command"),
        (f"{FIT} --n-ridges 2", 2, "--n-ridges does not apply"),
        ("plot m.cgrn -o p.txt", 2, "must end in .png"),
        ("plot m.cgrn -o p.png --kind components", 2, "needs a table"),
        ("plot m.cgrn -o p.png --kind curve", 1, "needs one input"),
        ("plot m.cgrn -o p.png --target lift", 1, "named 'lift'"),
        ("plot m.cgrn t.csv -o p.png --target angle", 1, "named 'angle'"),
        ("plot m.cgrn -o p.png --along mach", 1, "--along: speed, angle"),
        ("plot m.cgrn t.csv -o p.png --along speed", 2, "take no table"),
        ("plot m.cgrn -o p.png --inputs angle speed", 1, "in its order: speed, angle"),
        ("predict m.cgrn t.csv --inputs Angle drag", 1, "'Angle' for the model's input 'speed'"),
        ("predict m.cgrn t.csv -o r.json", 1, "end the name in .csv"),
        ("predict m.cgrn t.csv -o r.xlsx.gz", 1, "end the name in .csv"),
        ("predict m.cgrn *.csv", 1, "*.csv: No such file"),
        ("predict m.cgrn file://t.csv", 1, "file://t.csv: No such file"),
        (f"{DEFAULT} --layers 3 --n-ridges 2", 2, "no one model has"),
        (f"{FIT} --kinds speed=cyclic", 2, "is not a column and its kind"),
        (f"{FIT} --kinds speed=periodic:-1", 2, "must be positive"),
        (f"{FIT} --inputs speed --kinds angle=log", 1, "no input or target"),
        (f"{FIT} --inputs speed --weights drag", 1, "asked for twice"),
        (f"{FIT} --kinds drag=category", 1, "only an input can be a category"),
        (f"{FIT} --kinds speed=bounded:0", 1, "only a target can be bounded"),
        (f"{FIT} --queries t.csv", 2, "go together"),
        (f"{FIT} --queries t.csv --predictions old.csv", 1, "is not a table of predictions"),
        (f"{FIT} --queries t.csv --predictions new.cgrn", 2, "a file of its own"),
        (f"{FIT} --queries t.csv --predictions p.csv --keep id", 1, "no column is named 'id'"),
        (f"{FIT} --spacing 2", 2, "--spacing is for --grid"),
        ("predict m.cgrn --keep drag t.csv", 2, "Put it before the options"),
        ("fit --target drag t.csv -o new.cgrn", 2, "Put it before the options"),
        (f"{FIT} --n-centers 0", 1, "--n-centers must be a whole number"),
        ("info lost.cgrn", 1, "lost.cgrn: No such file"),
        ("info t.csv", 1, "Cannot load t.csv"),
        ("predict m.cgrn m.cgrn", 1, "not utf-8 text"),
        ("predict m.cgrn t.csv --encoding nope", 1, "no text encoding named 'nope'"),
        ("predict m.cgrn sim.c -o new.csv", 1, "sim.c"),
        ("predict m.cgrn t.csv -o old.csv", 1, "is not a table of predictions"),
        ("predict m.cgrn t.csv -o ./t.csv", 1, "it is an input"),
        ("predict m.cgrn t.csv -o m.cgrn", 1, "it is an input"),
        ("predict m.cgrn t.csv -o .", 1, "names a folder"),
        ("fit t.csv --target drag -o t.csv", 1, "it is an input"),
        ("fit t.csv --target drag -o old.csv", 1, "is not a model"),
        ("fit t.csv --target drag -o lost/m.cgrn", 1, "folder does not exist"),
        ("fit t.csv --target drag --inputs drag -o m.cgrn", 1, "asked for twice"),
        ("fit t.csv --target drag --kernel nope -o m.cgrn", 1, "--kernel must be one of"),
        ("export m.cgrn -o sim", 1, "sim.c exists and is not an exported model"),
    ],
)
def test_a_failure_is_explained_and_changes_no_file(cli, drag, line, status, message):
    Path("sim.c").write_text("int main(void) {}\n")
    Path("old.csv").write_text("kept\n")
    before, result = snapshot(), cli(line)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
    assert snapshot() == before


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "cgrn: interrupted\n"),
        (MemoryError(), 1, "cgrn: error: Not enough memory.\n"),
        (OSError(28, "No space left"), 1, "cgrn: error: m.h: No space left.\n"),
    ],
)
def test_a_fault_in_the_second_file_leaves_the_first_as_it_was(
    cli, drag, monkeypatch, fault, status, message
):
    cli("export m.cgrn")
    before, faults = snapshot(), [fault, None]

    def sync(descriptor):
        if error := faults.pop():
            raise error

    monkeypatch.setattr(os, "fsync", sync)
    assert cli("export m.cgrn --prefix other") == (status, "", message)
    assert snapshot() == before


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
@pytest.mark.parametrize("line", ["predict m.cgrn t.csv", "info m.cgrn"])
def test_a_closed_pipe_ends_the_command_quietly(drag, line):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "cgrn", *line.split()]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_commands_import_only_what_they_need(drag, run_python):
    run_python("""
        import sys
        from cgrn.cli import main
        assert main(["config"]) == main(["info", "m.cgrn"]) == main(["export", "m.cgrn"]) == 0
        assert "polars" not in sys.modules
        assert main(["predict", "m.cgrn", "t.csv"]) == 0
        assert not {"scipy", "sklearn", "matplotlib", "pandas"} & set(sys.modules)
    """)


def test_a_missing_extra_is_named(drag, run_python):
    result = run_python(
        """
        import sys
        sys.modules.update(polars=None, matplotlib=None, numba=None, llvmlite=None)
        import cgrn.cli, cgrn.numba_api
        for line in ["fit t.csv --target drag -o m.cgrn", "plot m.cgrn -o p.png"]:
            assert cgrn.cli.main(line.split()) == 1
        for use in [lambda: cgrn.plot, cgrn.numba_api.register]:
            try:
                use()
            except ImportError as error:
                print(error, file=sys.stderr)
        """
    )
    remedies = [line.partition("run: ")[2] for line in result.stderr.splitlines()]
    assert remedies == [f'pip install ".[{name}]"' for name in ("cli", "plot", "plot", "numba")]
