"""VUnit, through the project's own run script. `project.Project` is the way in."""
