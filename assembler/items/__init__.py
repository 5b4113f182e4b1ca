"""Items, pools and ability models: plain data, checked once."""
