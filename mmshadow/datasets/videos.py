"""Frame pairs from unlabelled video."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS
from mmseg.registry import DATASETS

from mmshadow.datasets.base import FileDataset, Sample, missing_data
from mmshadow.datasets.masked import ChangeDataset
from mmshadow.datasets.synthetic.traffic import Footage, cut_out_traffic
from mmshadow.datasets.transforms.pixels import set_images
from mmshadow.errors import InputError
from mmshadow.io.files import VIDEO_SUFFIXES, list_files, try_each
from mmshadow.io.images import read_image, read_pixels
from mmshadow.io.video import Video
from mmshadow.processing.geometry import fit_inside, resize, size_of

KEPT_SIZE = (768, 576)
TRAFFIC_FRAMES = 100
MAX_TEXTURES, TEXTURE_SIZE = 500, (400, 300)


def _compress(image: np.ndarray) -> bytes:
    size = min(size_of(image), fit_inside(size_of(image), KEPT_SIZE))
    return cv2.imencode(".jpg", resize(image, size), [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def _decode(frame: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR)


@functools.lru_cache(1024)
def _kept_frames(path: Path, _modified: float, numbers: tuple[int, ...]) -> dict[int, bytes]:
    return dict(zip(numbers, map(_compress, Video(path).frames_at(numbers)), strict=True))


@DATASETS.register_module()
class VideoPairDataset(FileDataset):
    """Frames `gap` apart from fixed-camera videos in which nothing is dropped.

    At most `max_pairs` pairs, spread evenly over the videos, are kept in memory as JPEG. The
    validation split is the last `val_fraction` of each video.

    Args:
        videos: A folder under `data_root`.
        objects: A folder of RGBA cut-outs for `PasteObjects`, or None for generated shapes alone.
        textures: Folders of photos of anything but traffic, which give generated shapes a surface.
    """

    METAINFO = ChangeDataset.METAINFO

    def __init__(
        self,
        *,
        videos: str,
        objects: str | None = None,
        textures: Sequence[str] = (),
        gap: int = 16,
        max_pairs: int = 1500,
        val_fraction: float = 0.1,
        **options: Any,
    ) -> None:
        self.videos, self.objects, self.gap, self.max_pairs = videos, objects, gap, max_pairs
        self.textures = textures
        super().__init__(val_fraction=val_fraction, **options)

    def load_data_list(self) -> list[Sample]:
        folder = self.root / self.videos
        paths = list_files(folder, VIDEO_SUFFIXES) if folder.is_dir() else []
        if not paths:
            raise missing_data(self.root, [f"{self.videos}/*.mp4 (your own road video)"], None)
        self.cut = (frozenset(paths), self.val_fraction)
        cutouts = list_files(self.root / self.objects) if self.objects else []
        self.cutouts, self.problems = try_each(_checked_cutout, cutouts)
        photos = [path for folder in self.textures for path in list_files(self.root / folder)]
        self.photos, problems = try_each(_read_texture, photos[:: 1 + len(photos) // MAX_TEXTURES])
        self.problems += problems
        pairs, problems = try_each(lambda path: self._pairs(path, len(paths)), paths)
        self.problems += problems
        samples = [sample for video in pairs for sample in video]
        if not samples:
            raise InputError("\n".join(self.problems))
        return samples

    def _pairs(self, path: Path, video_count: int) -> list[Sample]:
        # A header may count a frame or two more than can be decoded.
        length = Video(path).length - 2
        cut = length - max(self.gap + 1, round(self.val_fraction * length))
        first, end = {"train": (0, cut), "val": (cut, length), None: (0, length)}[self.split]
        if first < 0 or end - self.gap <= first:
            raise InputError(f"{path}: too short for frames {self.gap} apart in each split")
        count = max(1, self.max_pairs // video_count)
        starts = np.unique(np.linspace(first, end - self.gap - 1, count).astype(int)).tolist()
        numbers = tuple(sorted({*starts, *(start + self.gap for start in starts)}))
        frames = _kept_frames(path, path.stat().st_mtime, numbers)
        return [
            dict(
                name=f"{path.stem}_{start}",
                img_path=str(path),
                frames=(frames[start], frames[start + self.gap]),
            )
            for start in starts
        ]

    def get_data_info(self, idx: int) -> Sample:
        return super().get_data_info(idx) | dict(cutouts=self.cutouts)

    @functools.cached_property
    def footage(self) -> list[Footage]:
        """The road and the vehicles of each video, from this split's frames alone."""
        videos = []
        for _, samples in itertools.groupby(self.data_list, lambda sample: sample["img_path"]):
            frames = [sample["frames"][0] for sample in samples]
            spread = frames[:: 1 + len(frames) // TRAFFIC_FRAMES]
            videos.append(cut_out_traffic(list(map(_decode, spread))))
        return videos

    @property
    def scenery(self) -> list[np.ndarray]:
        """Pictures with no traffic in them."""
        return [*self.photos, *(video.road for video in self.footage)]

    def find_problems(self) -> list[str]:
        return self.problems


def _read_texture(path: Path) -> np.ndarray:
    photo = read_image(path)
    return resize(photo, fit_inside(size_of(photo), TEXTURE_SIZE))


def _checked_cutout(path: Path) -> str:
    pixels = read_pixels(path)
    if pixels.shape[2:] != (4,) or pixels[..., 3].max() < 128:
        raise InputError(f"{path}: a cut-out needs an object on a transparent background")
    return str(path)


@TRANSFORMS.register_module()
class LoadVideoPair(BaseTransform):
    """Decodes a `VideoPairDataset` sample, labels it unchanged, and marks where traffic moved."""

    def transform(self, sample: Sample) -> Sample:
        earlier, later = map(_decode, sample.pop("frames"))
        moved = (
            cv2.cvtColor(cv2.absdiff(earlier[::4, ::4], later[::4, ::4]), cv2.COLOR_BGR2GRAY) > 30
        )
        _, _, blobs, centres = cv2.connectedComponentsWithStats(moved.view(np.uint8))
        sample.update(
            ori_shape=later.shape[:2],
            gt_seg_map=np.zeros(later.shape[:2], np.uint8),
            seg_fields=["gt_seg_map"],
            objects_known=True,
            focus_points=4 * centres[1:][blobs[1:, cv2.CC_STAT_AREA] >= 6],
        )
        return set_images(sample, [earlier, later])
