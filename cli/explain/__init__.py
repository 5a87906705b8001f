"""Building and tracing a user's own program, for the command `explain`."""
