"""Importing this registers every data set and transform. Import `mmshadow.register` first."""

from mmshadow.datasets import masked, rgbt, videos
from mmshadow.datasets.transforms import geometric, loading, pasting, photometric, shadows, weather
