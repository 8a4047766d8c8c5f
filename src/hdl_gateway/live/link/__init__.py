"""Finding a host, and a connection to it that survives a bad network."""
