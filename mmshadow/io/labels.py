"""The bits of a pair's label map. A plain change mask holds only the first."""

CHANGED = 1
IN_EARLIER = 2
IN_LATER = 4
