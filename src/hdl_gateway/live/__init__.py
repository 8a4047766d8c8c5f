"""Live simulators, reached over VCC: Questa Visualizer and the emulator alike."""
