"""Write the pickles of the installed release, with its answers, to tests/fixtures/pickles.

Run it once for each release that changes what a pickle holds. Never change an old fixture.
"""

import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
from pickled_cases import CASES, answers

import cgrn

with zipfile.ZipFile(
    Path(__file__).parents[1] / "fixtures" / "pickles" / f"{sys.argv[1]}.zip", "x", zipfile.ZIP_LZMA
) as archive:
    for name, make in CASES.items():
        model = make(cgrn)
        archive.writestr(f"{name}.pickle", pickle.dumps(model))
        if name == "weighted":
            archive.writestr(f"{name}.0.pickle", pickle.dumps(model, protocol=0))
        with archive.open(f"{name}.npz", "w") as stream:
            np.savez(stream, **answers(model))
