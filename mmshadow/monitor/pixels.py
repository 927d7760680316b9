"""Small operations on BGR images, and on masks of 0 and 255."""

import cv2
import numpy as np

# x, y, width, height
Box = tuple[int, int, int, int]
Window = tuple[slice, slice]


def square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def area(mask: np.ndarray) -> int:
    return cv2.countNonZero(mask)


def grow(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(mask, square(2 * pixels + 1))


def over(values: np.ndarray, limit: float) -> np.ndarray:
    return cv2.compare(values, (float(limit),), cv2.CMP_GT)


def strongest(image: np.ndarray) -> np.ndarray:
    """The largest of the three channels. NumPy's `max` over them is twenty times slower."""
    blue, green, red = cv2.split(image)
    return cv2.max(cv2.max(blue, green), red)


def distance(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """By how many levels each pixel differs from `other`, forgiving a shift of one pixel."""
    low, high = cv2.erode(other, square(3)), cv2.dilate(other, square(3))
    return strongest(cv2.max(cv2.subtract(image, high), cv2.subtract(low, image)))


def edges(image: np.ndarray, reach: int = 3) -> np.ndarray:
    """The range of levels around each pixel."""
    return strongest(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(reach)))


def scaled(image: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return cv2.transform(image, np.diag(gain))


def gain_between(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each channel, the usual ratio of these pixels to the others."""
    ratios = (image.reshape(-1, 3) + np.float32(0.5)) / (other.reshape(-1, 3) + np.float32(0.5))
    return np.median(ratios, axis=0) if len(ratios) else np.ones(3)


def window_around(box: Box, margin: int) -> Window:
    x, y, width, height = box
    return np.s_[max(0, y - margin) : y + height + margin, max(0, x - margin) : x + width + margin]


def box_of(mask: np.ndarray, window: Window) -> Box:
    """The box in the whole image of a mask that lies in this window."""
    x, y, width, height = cv2.boundingRect(mask)
    return x + window[1].start, y + window[0].start, width, height


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The blobs of `mask` that hold any of the `seeds`."""
    count, labels = cv2.connectedComponents(mask)
    chosen = np.zeros(count, np.uint8)
    chosen[labels[(seeds & mask) > 0]] = 255
    return chosen[labels]


def median_image(images: list[np.ndarray]) -> np.ndarray:
    """The lower median. A sorting network on whole images is twenty times faster than NumPy's."""
    images = list(images)
    for turn in range(len(images)):
        for index in range(turn % 2, len(images) - 1, 2):
            pair = images[index : index + 2]
            images[index : index + 2] = cv2.min(*pair), cv2.max(*pair)
    return images[(len(images) - 1) // 2].copy()
