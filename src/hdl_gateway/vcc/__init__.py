"""The VCC channel of Questa Visualizer."""
