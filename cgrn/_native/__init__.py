"""The Cython binding of src_c: buffers in, GIL released, status codes to exceptions."""

from importlib.util import find_spec

if find_spec("cgrn._native.evaluator") is None:
    raise ImportError(
        f"Python found cgrn's source, at {__path__[0]}, and not a built copy. Run it from outside "
        "the clone, or install with `pip install -e .`."
    )
