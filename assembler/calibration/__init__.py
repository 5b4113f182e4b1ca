"""Fitting models to responses, and simulating responses from models."""
