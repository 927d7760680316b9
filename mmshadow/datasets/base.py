"""What every data set does: find its files, cut a validation split and check the files."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from mmengine.dataset import BaseDataset

from mmshadow.errors import InputError, refuse_if_any
from mmshadow.io.files import try_each

Sample = dict[str, Any]
Split = Literal["train", "val"] | None


def missing_data(root: Path, expected: Iterable[str], source: str | None) -> InputError:
    tree = "".join(f"\n    {path}" for path in expected)
    where = f"\nGet it from {source}" if source else ""
    return InputError(
        f"No data under {root.absolute()}. Link it there or pass --data-root. Expected:"
        f"\n  {root}/{tree}{where}"
    )


class FileDataset(BaseDataset):
    """A subclass lists samples, each with a `name`, and notes unusable files in `problems`.

    Args:
        split: `val` is a seeded `val_fraction` of the samples, `train` the rest, None all.
        pipeline: Its first transform reads the files.
    """

    def __init__(
        self,
        *,
        data_root: str = "data",
        pipeline: Sequence[Any] = (),
        split: Split = None,
        val_fraction: float = 0.05,
        split_seed: int = 0,
        test_mode: bool = False,
        metainfo: dict[str, Any] | None = None,
    ) -> None:
        if split not in ("train", "val", None):
            raise InputError(f"split must be 'train', 'val' or None, not {split!r}")
        self.root = Path(data_root).expanduser()
        self.split, self.val_fraction, self.split_seed = split, val_fraction, split_seed
        self.problems: list[str] = []
        # What the split was cut from, and how. Both sides of a split must agree on it.
        self.cut: tuple[Any, ...] = ()
        super().__init__(
            metainfo=metainfo, pipeline=list(pipeline), test_mode=test_mode, serialize_data=False
        )

    def list_samples(self) -> list[Sample]:
        raise NotImplementedError

    def load_data_list(self) -> list[Sample]:
        samples = self._cut(self.list_samples())
        if not samples:
            refuse_if_any(self.problems)
            raise InputError(f"{self.root}: too few samples for the {self.split or 'whole'} set")
        return samples

    def _cut(self, samples: list[Sample]) -> list[Sample]:
        if self.split is None:
            return samples
        self.cut = (frozenset(s["img_path"] for s in samples), self.val_fraction, self.split_seed)
        # Ranked by a hash of the name, so adding files moves few others between the splits.
        ranked = sorted(
            range(len(samples)),
            key=lambda i: hashlib.sha256(
                f"{self.split_seed}{samples[i]['name']}".encode()
            ).digest(),
        )
        held_out = set(ranked[: max(1, round(self.val_fraction * len(samples)))])
        return [s for i, s in enumerate(samples) if (i in held_out) == (self.split == "val")]

    def prepare_data(self, idx: int) -> Any:
        # A mosaic draws its other three samples from the data set.
        return self.pipeline(self.get_data_info(idx) | dict(dataset=self))

    def read(self, index: int) -> Sample:
        """A sample as its files hold it, before any augmentation."""
        return self.pipeline.transforms[0](self.get_data_info(index))

    def find_problems(self) -> list[str]:
        """Read every file, and describe each one that cannot be used."""
        _, unreadable = try_each(lambda index: bool(self.read(index)), range(len(self.data_list)))
        return self.problems + unreadable
