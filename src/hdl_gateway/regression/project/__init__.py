"""What a project is: its paths and settings, its tests, and what they rest on."""
