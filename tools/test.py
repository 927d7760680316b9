#!/usr/bin/env python
"""The same as `mmshadow test`."""

import sys

from mmshadow.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
