"""DETECT (Zhang, 2004), and a calibrated verdict on top of it."""
