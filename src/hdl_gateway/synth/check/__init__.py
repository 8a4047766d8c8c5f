"""What keeps a design from being hardware."""

__all__: list[str] = []
