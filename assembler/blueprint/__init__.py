"""Blueprints, and their compilation to named sparse rows."""
