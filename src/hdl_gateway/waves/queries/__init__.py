"""One module for each question that can be put to a source."""
