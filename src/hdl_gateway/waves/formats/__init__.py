"""The readers of GHW, FST and VCD."""

__all__ = ["ghw"]
