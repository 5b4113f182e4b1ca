"""The compiled local search over one or many forms."""
