"""The public functions: read, solve, check."""
