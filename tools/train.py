#!/usr/bin/env python
"""The same as `mmshadow train`."""

import sys

from mmshadow.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
