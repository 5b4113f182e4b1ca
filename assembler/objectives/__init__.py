"""What makes a form good: entropy and additive curves."""
