"""What keeps a design from being hardware."""
