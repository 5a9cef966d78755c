"""``python -m cgrn``."""

from cgrn.cli import main

main()
