"""Where the package keeps its data."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel holds the configs under .mim; an editable install leaves them in the checkout.
CONFIGS = (PACKAGE / ".mim" if (PACKAGE / ".mim").is_dir() else PACKAGE.parent) / "configs"
