"""Files to linear camera RGB."""
