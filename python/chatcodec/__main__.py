"""`python -m chatcodec`."""

import sys

from chatcodec.cli import main

if __name__ == "__main__":
    sys.exit(main())
