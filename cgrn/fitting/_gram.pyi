from typing import Any

from numpy.typing import NDArray

def add_gram(a: NDArray[Any], total: NDArray[Any]) -> None: ...
