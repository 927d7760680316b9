"""Importing this registers every data set and transform. Import `mmshadow.register` first."""

from mmshadow.datasets import masked
from mmshadow.datasets.transforms import geometric, loading, photometric, shadows
