"""The starter weights that ship in the package."""

from pathlib import Path

FOLDER = Path(__file__).parent


def starters() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.safetensors"))}


def resolve(model: str | Path) -> str | Path:
    """The file of a starter model, or anything else as it was given."""
    return starters().get(str(model), model)
