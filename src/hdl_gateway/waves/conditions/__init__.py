"""The condition language, and when a condition holds."""
