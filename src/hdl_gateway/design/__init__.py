"""The elaborated design: its instances, and the drivers and loads of each signal."""
