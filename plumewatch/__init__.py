"""Plumewatch finds wildfire smoke in tower-camera images."""
