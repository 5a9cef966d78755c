"""The kind of each column: as declared, as its type says, or as the data suggests."""

from typing import Any, TypeAlias

Declared: TypeAlias = Any
