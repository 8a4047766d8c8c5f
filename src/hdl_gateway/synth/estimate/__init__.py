"""What a design costs on a device, and a picture of it."""

__all__ = ["schematic"]
