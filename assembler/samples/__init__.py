"""Simulated example banks."""
