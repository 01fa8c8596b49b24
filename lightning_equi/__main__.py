"""``python -m lightning_equi``."""

import sys

from lightning_equi.cli import main

if __name__ == "__main__":
    sys.exit(main())
