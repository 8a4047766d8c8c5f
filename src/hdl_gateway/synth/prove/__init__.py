"""Proofs of assertions, and their counterexamples."""

__all__: list[str] = []
