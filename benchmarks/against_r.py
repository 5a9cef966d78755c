"""Additive networks beside R's `bam`, and ridge networks beside its `ppr`."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import cgrn
from asv_benchmarks.problems import harmonics
from benchmarks.measure import peak_bytes, race, read_table, rmse, splits

# Reads the tables, times three fits, and writes the least time and then the predictions.
SCRIPT = """
read <- function(name) {{
    numbers <- readBin(name, "double", file.size(name) / 8)
    as.data.frame(matrix(numbers, ncol = {width}, byrow = TRUE))
}}
train <- read("train"); test <- read("test"); inputs <- names(train)[-1]
seconds <- Inf
for (i in 1:3) seconds <- min(seconds, system.time(model <- {fit})[["elapsed"]])
writeBin(c(seconds, as.numeric(predict(model, test))), "result")
"""
BAM = """mgcv::bam(reformulate(sprintf("s(%s, bs='cr', k=20)", inputs), "V1"),
    data = train, discrete = TRUE, nthreads = 2)"""
GAM = """{
    for (v in c("V4", "V5")) { train[[v]] <- factor(train[[v]]); test[[v]] <- factor(test[[v]]) }
    mgcv::gam(V1 ~ s(V2) + s(V3, bs="cc") + s(V4, bs="re") + s(V5, bs="re"),
        knots = list(V3 = c(0, 360)), data = train, method = "REML")
}"""
PPR = "ppr(V1 ~ ., data=train, nterms={count})"


def run_r(fit, X, y, X_test):
    """Return R's seconds for a fit, and its predictions."""
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, X]).tofile(Path(folder, "train"))
        np.insert(X_test, 0, 0, axis=1).tofile(Path(folder, "test"))
        Path(folder, "fit.R").write_text(SCRIPT.format(width=1 + X.shape[1], fit=fit))
        subprocess.run(["Rscript", "fit.R"], cwd=folder, check=True)
        seconds, *predictions = np.fromfile(Path(folder, "result"))
    return seconds, np.array(predictions)


def compare(label, model, fit, X, y, X_test, y_test):
    """Print both times and errors."""
    their_seconds, theirs = run_r(fit, X, y, X_test)
    (seconds,) = race(partial(model.fit, X, y))
    print(
        f"{label}: {seconds:.3f} s against {their_seconds:.3f}, {their_seconds / seconds:.1f} "
        f"times as fast; RMSE {rmse(model.predict(X_test), y_test):.4g} "
        f"against {rmse(theirs, y_test):.4g}",
        flush=True,
    )


def categories():
    """A smooth input, an angle and two categories, beside mgcv's random effects."""
    if not shutil.which("Rscript"):
        return print("skipped: this needs R, with mgcv")
    model = cgrn.AdditiveNetwork(inputs={1: cgrn.Periodic(360), (2, 3): "category"})
    for seed, (n, levels, effect) in enumerate([(200, 20, 0.3), (600, 100, 0.5), (5000, 60, 0.05)]):
        rng = np.random.default_rng(seed)
        X = rng.random((n + 5000, 4)) * [1, 360, 1, 4]
        X[:, 2], X[:, 3] = levels * X[:, 2] ** 2 // 1, X[:, 3] // 1
        X[:levels, 2] = range(levels)
        effects = rng.normal(size=(2, levels)) * [[effect], [1]]
        f = np.sin(5 * X[:, 0]) + np.sin(np.radians(2 * X[:, 1]) + 1)
        f += effects[[0, 1], X[:, 2:].astype(int)].sum(axis=1)
        y = f + 0.5 * rng.normal(size=len(X))
        compare(f"gam, {n} rows, {levels} levels", model, GAM, X[:n], y[:n], X[n:], y[n:])


def main():
    """Run the suite."""
    rng = np.random.default_rng(0)
    X = rng.random((2_000_000, 50))
    y = harmonics(50).truth(X) + 0.5 * rng.normal(size=len(X))
    fit = partial(cgrn.AdditiveNetwork().fit, X, y)
    seconds, extra = race(fit, rounds=1)[0], peak_bytes(fit) / X.nbytes
    print(f"Additive, 2,000,000 x 50: {seconds:.1f} s, and {extra:.2f} of the data in extra memory")
    for count in (10, 100, 1000):
        model = cgrn.AdditiveNetwork(n_centers=count, smoothing=1).fit(X[:20_000, :1], y[:20_000])
        (seconds,) = race(partial(model.network_, X[:100, 1:2].copy()))
        print(f"A spline of {count} knots: {1e7 * seconds:.1f} ns a point")

    if not shutil.which("Rscript"):
        print("skipped: the rest needs R, with mgcv")
        return
    categories()
    truth = harmonics(10).truth
    for label, draw in [
        ("uniform", rng.random),
        ("skewed", partial(rng.lognormal, -1.2, 0.7)),
        ("cubed", lambda size: rng.random(size) ** 3),
    ]:
        X, X_test = draw((200_000, 10)), draw((20_000, 10))
        y = truth(X) + 0.5 * rng.normal(size=len(X))
        compare(
            f"bam, 200,000 x 10, {label}", cgrn.AdditiveNetwork(), BAM, X, y, X_test, truth(X_test)
        )
    for name in ("kin8nm", "pol", "kin40k"):
        if (table := read_table(name)) is None:
            return
        X, y = table.to_numpy(float)[:, :-1], table.to_numpy(float)[:, -1]
        train, test = next(splits(len(X), 1))
        compare(
            f"ppr, 8 ridges, {name}",
            cgrn.RidgeNetwork(8),
            PPR.format(count=8),
            X[train],
            y[train],
            X[test],
            y[test],
        )
