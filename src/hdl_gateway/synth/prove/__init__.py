"""Proofs of assertions, and their counterexamples."""
