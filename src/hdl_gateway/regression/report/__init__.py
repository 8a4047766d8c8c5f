"""Results: why a test failed and where, as replies and as JUnit XML."""
