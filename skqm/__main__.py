"""`python -m skqm`."""

import sys

from skqm.cli import main

if __name__ == "__main__":
    sys.exit(main())
