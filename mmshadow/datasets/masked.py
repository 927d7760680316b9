"""Folders of images, or of image pairs, with a mask for each."""

import re
from collections.abc import Sequence
from typing import Any

from mmengine.logging import print_log
from mmseg.registry import DATASETS

from mmshadow.datasets.base import FileDataset, Sample, missing_data
from mmshadow.errors import InputError
from mmshadow.io.files import list_files, match_files
from mmshadow.io.masks import ValueMap
from mmshadow.io.tags import read_tags


class MaskedDataset(FileDataset):
    """Each source is a dict of folders under `data_root`, with an optional `name` and `url`.

    Metrics are reported apart for each name. With `skip_missing`, absent sources are left out.
    """

    folder_keys: tuple[str, ...]

    def __init__(
        self,
        *,
        sources: Sequence[dict[str, str]],
        skip_missing: bool = False,
        value_map: ValueMap | None = None,
        **options: Any,
    ) -> None:
        self.sources, self.skip_missing, self.value_map = sources, skip_missing, value_map
        if any(key not in source for source in sources for key in self.folder_keys):
            raise InputError(f"each source needs the folders {', '.join(self.folder_keys)}")
        super().__init__(**options)

    def list_samples(self) -> list[Sample]:
        keys = self.folder_keys
        absent = [s for s in self.sources if not any((self.root / s[key]).is_dir() for key in keys)]
        if absent and (len(absent) == len(self.sources) or not self.skip_missing):
            expected = [f"{source[key]}/" for source in absent for key in keys]
            urls = dict.fromkeys(source["url"] for source in absent if "url" in source)
            raise missing_data(self.root, expected, " and ".join(urls))
        for source in absent:
            print_log(f"Skipping {self.root / source[keys[0]]}: not there", "current")
        return [sample for s in self.sources if s not in absent for sample in self._list_source(s)]

    def _list_source(self, source: dict[str, str]) -> list[Sample]:
        groups, problems = match_files(*(self.root / source[key] for key in self.folder_keys))
        self.problems += problems
        if not groups and not problems:
            self.problems.append(f"{self.root / source[self.folder_keys[0]]}: holds no images")
        subset = source.get("name", "")
        return [
            dict(
                name=f"{subset}/{name}".lstrip("/"),
                subset=subset,
                scene=self.scene_of(name, source),
                img_path=str(images[-1]),
                img_paths=[str(image) for image in images],
                seg_map_path=str(mask),
                value_map=self.value_map,
            )
            for name, (*images, mask) in groups.items()
        ]

    def scene_of(self, name: str, source: dict[str, str]) -> str:
        """The first group of the source's `scene_pattern` in the name, if it has one."""
        found = re.search(source["scene_pattern"], name) if "scene_pattern" in source else None
        return found[1] if found else ""


@DATASETS.register_module()
class ShadowDataset(MaskedDataset):
    """SBU, UCF, ISTD or any folder of `images` and `masks` that share their names.

    Args:
        shadowless: Folders of photos without cast shadows, which need no masks. They are added
            after the validation split is cut, and never to it.
    """

    METAINFO = dict(classes=("lit", "shadow"), palette=[[0, 0, 0], [255, 40, 40]])
    folder_keys = ("images", "masks")

    def __init__(self, *, shadowless: Sequence[str] = (), **options: Any) -> None:
        if isinstance(shadowless, str):
            raise InputError(f"shadowless must be a list, such as [{shadowless!r}]")
        self.shadowless = shadowless
        super().__init__(**options)

    def load_data_list(self) -> list[Sample]:
        samples = super().load_data_list()
        for folder in self.shadowless if self.split != "val" else ():
            paths = list_files(self.root / folder)
            if not paths:
                self.problems.append(f"{self.root / folder}: holds no images")
            common = dict(subset="shadowless", scene="", shadowless=True)
            samples += [
                dict(common, name=f"shadowless/{x.stem}", img_path=str(x), img_paths=[str(x)])
                for x in paths
            ]
        return samples


@DATASETS.register_module()
class ChangeDataset(MaskedDataset):
    """`before`, `after` and `masks` folders, such as Open-CD's A, B and label.

    A source's `scenes` names an optional text file with a `name tag` line for each pair.
    """

    METAINFO = dict(classes=("unchanged", "changed"), palette=[[0, 0, 0], [255, 40, 40]])
    folder_keys = ("before", "after", "masks")

    def _list_source(self, source: dict[str, str]) -> list[Sample]:
        samples = super()._list_source(source)
        if "scenes" not in source:
            return samples
        path = self.root / source["scenes"]
        tags = read_tags(path)
        for sample in samples:
            name = sample["name"].removeprefix(f"{sample['subset']}/")
            sample["scene"] = tags.get(name, "")
            if name not in tags:
                self.problems.append(f"{path}: has no line `{name} TAG`")
        return samples
