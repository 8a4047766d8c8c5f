"""VUnit, through the project's own run script. `service.Project` is the way in."""
