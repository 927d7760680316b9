"""Images as upright 8-bit BGR arrays, however they were saved."""

import os
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from mmshadow.errors import InputError

MAX_PIXELS = 80_000_000
JPEG_MAX_SIDE = 65_500

ImageSource = str | Path | np.ndarray | Image.Image


def read_pixels(source: ImageSource) -> np.ndarray:
    """Grey, BGR or BGRA pixels at their stored depth, turned as the EXIF tag says."""
    if isinstance(source, np.ndarray):
        return _checked(source)
    if isinstance(source, Image.Image):
        return _from_pillow(ImageOps.exif_transpose(source))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"an image is a path, an array or a PIL image, not {type(source).__name__}"
        )
    try:
        with Image.open(source) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # Pillow keeps only the high byte of 16-bit colour, which blacks out 12-bit data.
            deep_colour = image.mode == "RGB" and "RGB;16" in str(image.tile)
            ImageOps.exif_transpose(image, in_place=True)
            if deep_colour:
                flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
                if (deep := cv2.imdecode(np.fromfile(source, np.uint8), flags)) is None:
                    raise OSError("its end is missing")
                return deep
            return _from_pillow(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{source}: over {MAX_PIXELS // 10**6} megapixels; shrink it") from error
    except FileNotFoundError as error:
        raise InputError(f"{source}: no such file") from error
    except (OSError, SyntaxError, ValueError) as error:
        cure = "replace it, or convert it to JPEG or PNG"
        raise InputError(f"{source}: not a whole image ({error}); {cure}") from error


def _from_pillow(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")) or image.mode == "L":
        return np.asarray(image)
    if image.has_transparency_data:
        return cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)


def _checked(array: np.ndarray) -> np.ndarray:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)):
        raise InputError(f"an image array must be HxW, HxWx3 (BGR) or HxWx4, not {array.shape}")
    return array


def to_eight_bits(pixels: np.ndarray, *, stretch: bool = False) -> np.ndarray:
    """Scale deeper pixels to 0-255.

    Widened 8-bit data is narrowed back exactly. Otherwise `stretch` maps the darkest and brightest
    0.1% to 0 and 255, as raw thermal counts need; without it the full scale is the smallest of
    8, 10, 12, 14 and 16 bits that holds the data, or 1 for floats up to 1.
    """
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32))
    low, peak = 0.0, float(values.max())
    if pixels.dtype.kind in "fb" and peak <= 1:
        high = 1.0
    elif pixels.dtype.kind in "iu" and peak <= 255:
        high = 255.0
    elif step := next((step for step in (257, 256) if not (values % step).any()), 0):
        high = 255.0 * step
    elif stretch:
        low, high = np.percentile(values, (0.1, 99.9))
    else:
        high = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits), peak)
    return np.rint((values - low) * (255 / max(high - low, 1e-6))).clip(0, 255).astype(np.uint8)


def read_image(source: ImageSource, *, thermal: bool = False) -> np.ndarray:
    """An HxWx3 uint8 BGR array. Transparency is ignored."""
    pixels = read_pixels(source)
    if pixels.ndim == 2:
        return cv2.cvtColor(to_eight_bits(pixels, stretch=thermal), cv2.COLOR_GRAY2BGR)
    return np.ascontiguousarray(to_eight_bits(pixels[..., :3], stretch=thermal))


def read_images(*sources: ImageSource, thermal: bool = False) -> list[np.ndarray]:
    """One image, or an aligned pair. With `thermal`, the second is a thermal image."""
    images = [
        read_image(source, thermal=thermal and index == 1) for index, source in enumerate(sources)
    ]
    if images[0].shape != images[-1].shape:
        first, second = (
            f"{source if isinstance(source, str | Path) else 'an image'} ({describe_size(image)})"
            for source, image in zip(sources, images, strict=True)
        )
        raise InputError(f"{first} and {second} differ in size; a pair must be aligned")
    return images


def describe_size(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jpg" and (excess := max(image.shape) / JPEG_MAX_SIDE) > 1:
        image = cv2.resize(image, [max(1, int(side / excess)) for side in image.shape[1::-1]])
    path.write_bytes(cv2.imencode(path.suffix, image)[1])
