"""``python -m cgrn``."""

import sys

from cgrn.cli import main

sys.exit(main())
