"""Finding how a camera has moved from the picture of its road.

A road has few corners to track and many lines, and traffic may hide half of it. So the levels along
all its edges are fitted directly, and an edge that does not fit counts for little. OpenCV's own
direct fit (ECC) is a least-squares one, which follows a large vehicle.
"""

import cv2
import numpy as np

# The fit is made on a picture of about this width, after a search on one of half that.
WIDTH, MIN_HEIGHT = 240, 16
# Each cell of a grid with this many columns gives its steepest pixel, if that is not noise.
COLUMNS, MIN_SLOPE, MIN_EDGES = 40, 1.0, 20
# The farthest jump that is searched for, as a share of the width.
REACH = 1 / 14
ROUNDS, SHADING_PIXELS = 6, 25
# An edge that is this many pixels out of place, beyond the noise, counts half.
SLACK_PIXELS, NOISE_LEVELS = 0.5, 2.0
# Holds the picture's shape where the edges leave it open, as parallel lines do.
STIFFNESS = np.diag([0.005, 0.005, 0.001] * 2)
# Edges that move together are the camera's doing only if they span this share of the picture, and
# outnumber those that stay by this factor.
MIN_SPREAD, MAJORITY = 0.2, 1.5
MAX_STRAIN = 0.07
STILL = np.eye(2, 3)


class _Edges:
    """The edges of one grey picture. Motions map its pixels to a frame's."""

    def __init__(self, grey: np.ndarray, columns: int) -> None:
        height, self.width = grey.shape
        dx, dy = (cv2.Sobel(grey, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        slope, cell = cv2.magnitude(dx, dy), min(height, max(2, self.width // columns))
        rows, columns = height // cell, self.width // cell
        cells = slope[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
        down, across = np.divmod(cells.swapaxes(1, 2).reshape(rows, columns, -1).argmax(2), cell)
        y, x = np.indices((rows, columns)) * cell + [down, across]
        y, x = (axis[slope[y, x] > MIN_SLOPE] for axis in (y, x))
        self.points = np.column_stack([x, y, np.ones_like(x)]).astype(np.float32)
        self.levels = grey[y, x]
        self.slack = SLACK_PIXELS * slope[y, x] + NOISE_LEVELS
        # From the centre and in half widths, so that all six unknowns are alike in size.
        half = self.width / 2
        self.centring = np.array([[1, 0, -half], [0, 1, -height / 2], [0, 0, half]]) / half
        places = self.points @ self.centring.T
        self.jacobian = np.hstack([(d[y, x] / self.slack)[:, None] * places for d in (dx, dy)])

    def residuals(self, grey: np.ndarray, motions: np.ndarray) -> np.ndarray:
        """For each of Nx2x3 motions and each edge, in slacks. One out of view is far off."""
        x, y = (motions.astype(np.float32) @ self.points.T).swapaxes(0, 1)
        seen = cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderValue=(1e4,))
        return (seen - self.levels) / self.slack

    def fit(self, grey: np.ndarray, motions: np.ndarray) -> np.ndarray:
        """From 1 for an edge that is in its place, to 0."""
        return 1 / (1 + self.residuals(grey, motions) ** 2)

    def refine(self, grey: np.ndarray, motion: np.ndarray) -> np.ndarray:
        for _ in range(ROUNDS):
            residuals = self.residuals(grey, motion[None])[0]
            weighted = self.jacobian.T / (1 + residuals**2) ** 2
            normal = weighted @ self.jacobian
            damped = normal + STIFFNESS * (normal[2, 2] + normal[5, 5] + 1)
            step = np.linalg.solve(damped, weighted @ residuals).reshape(2, 3)
            motion = motion - 1.5 * step @ self.centring
        return motion


def _scaled(motion: np.ndarray, factor: float) -> np.ndarray:
    """The same motion for a picture that is resized by this factor."""
    centre = np.full(2, (factor - 1) / 2)
    shift = motion[:, 2] * factor + centre - motion[:, :2] @ centre
    return np.column_stack([motion[:, :2], shift])


class Registration:
    """Motions are 2x3 matrices that map the road's pixels to a frame's."""

    def __init__(self, road: np.ndarray, reach: float = REACH) -> None:
        self._shrink = max(1, min(round(road.shape[1] / WIDTH), road.shape[0] // MIN_HEIGHT))
        self._reach = reach
        self._fine, self._coarse = (_Edges(self._grey(road, n), COLUMNS // n) for n in (1, 2))
        self._area = road.shape[0] * road.shape[1] / self._shrink**2

    def _grey(self, image: np.ndarray, coarseness: int) -> np.ndarray:
        share = 1 / (self._shrink * coarseness)
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        # Without the broad shading, which a vehicle or a new exposure changes.
        grey = grey.astype(np.float32)
        return cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.blur(grey, (SHADING_PIXELS,) * 2)

    def __call__(self, frame: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The frame's motion. It is exactly `known`, or none, unless another is clearly better."""
        edges, grey = self._fine, self._grey(frame, 1)
        if min(len(edges.points), len(self._coarse.points)) < MIN_EDGES:
            return known
        # No motion at all comes first, so that errors of measurement cannot add up.
        fits = edges.fit(grey, np.array([STILL, _scaled(known, 1 / self._shrink)]))
        index = int(fits[1].mean() > fits[0].mean())
        resting, before = (STILL, known)[index], fits[index]
        if np.median(before) > 0.95:
            return resting
        guesses = [_scaled(resting, 1 / self._shrink), _scaled(self._search(frame), 2)]
        motions = np.array([edges.refine(grey, guess) for guess in guesses])
        fits = edges.fit(grey, motions)
        best = fits.mean(axis=1).argmax()
        if self._is_the_cameras(motions[best], fits[best] - before):
            return _scaled(motions[best], self._shrink)
        return resting

    def _search(self, frame: np.ndarray) -> np.ndarray:
        edges, grey = self._coarse, self._grey(frame, 2)
        reach = round(self._reach * edges.width)
        shifts = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        motions = STILL + shifts[:, :, None] * [0, 0, 1]
        return edges.refine(grey, motions[edges.fit(grey, motions).mean(axis=1).argmax()])

    def _is_the_cameras(self, motion: np.ndarray, gains: np.ndarray) -> bool:
        better, worse = gains > 0.2, gains < -0.2
        if better.sum() < max(MIN_EDGES, MAJORITY * worse.sum()):
            return False
        spread = cv2.contourArea(cv2.convexHull(self._fine.points[better, :2].copy())) / self._area
        return bool(spread > MIN_SPREAD and np.abs(motion - STILL)[:, :2].max() < MAX_STRAIN)
