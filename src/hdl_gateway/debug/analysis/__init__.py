"""Finding the signals behind a failure. All of it runs in a waveform reader's process."""

__all__: list[str] = []
