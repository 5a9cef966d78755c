"""Every model and operation of `cases`. What a commit does not have yet is skipped."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib

import cgrn

from . import cases
from .cases import CASES, PREDICTED_ROWS, SIZES


def skip_unless(is_present):
    """Tell asv to skip a benchmark, from its `setup`."""
    if not is_present:
        raise NotImplementedError


class Fit:
    """Each model with its defaults."""

    params = (list(CASES), list(SIZES))
    param_names = ("model", "size")
    timeout = 300

    def setup(self, model, size):
        skip_unless(hasattr(cgrn, model))
        self.data = CASES[model].samples(size)
        cases.fit(model, *CASES[model].samples("tiny"))  # the first fit imports SciPy

    def time_fit(self, model, size):
        cases.fit(model, *self.data)

    def peakmem_fit(self, model, size):
        cases.fit(model, *self.data)

    def track_error(self, model, size):
        fitted = cases.fit(model, *self.data)
        return CASES[model].problem.error(getattr(fitted, "predict", fitted))

    track_error.unit = "%"


class Use:
    """The fitted models."""

    params = (list(CASES), list(SIZES), list(cases.USES))
    param_names = ("model", "size", "use")

    def setup_cache(self):
        for model, case in CASES.items():
            for size in SIZES if hasattr(cgrn, model) else ():
                joblib.dump(cases.fit(model, *case.samples(size)), f"{model} {size}")

    setup_cache.timeout = 900

    def setup(self, model, size, use):
        skip_unless(hasattr(cgrn, model))
        self.call = cases.uses(joblib.load(f"{model} {size}"), CASES[model], Path("saved"))[use]

    def time_use(self, model, size, use):
        self.call()


class Import:
    """Each name, in a fresh process."""

    params = ([*CASES, "load"],)
    param_names = ("name",)

    def setup(self, name):
        skip_unless(hasattr(cgrn, name))

    def timeraw_import(self, name):
        return f"from cgrn import {name}"


class _Command:
    timeout = 300

    def setup(self, *params):
        self.folder = TemporaryDirectory()
        skip_unless(find_spec("cgrn.cli") and find_spec("cgrn.cli.fit"))
        self.run = self.prepare(*params, self.folder.name)

    def teardown(self, *params):
        self.folder.cleanup()

    def time_command(self, *params):
        self.run()


class FitCommand(_Command):
    """`cgrn fit`, with its cross-validation."""

    params = ([name for name, case in CASES.items() if case.option], list(SIZES))
    param_names = ("model", "size")

    def prepare(self, model, size, folder):
        return cases.fit_command(CASES[model], size, folder)


class PredictCommand(_Command):
    """`cgrn predict`."""

    params = (list(PREDICTED_ROWS),)
    param_names = ("rows",)

    def prepare(self, n, folder):
        return cases.predict_command(n, folder)
