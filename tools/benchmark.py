#!/usr/bin/env python
"""The same as `mmshadow benchmark`."""

import sys

from mmshadow.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["benchmark", *sys.argv[1:]]))
