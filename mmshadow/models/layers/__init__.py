"""Building blocks that no config names."""
