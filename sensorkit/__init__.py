"""Camera calibration: from one D65 chart capture to an auto-white-balance model."""

__version__ = "0.2.0"
