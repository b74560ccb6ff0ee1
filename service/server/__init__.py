"""The server: the one process that owns a database for a whole team."""
