"""Running tests through a worker, and keeping what came of them."""
