"""Finding forms, bounds and conflicts."""
