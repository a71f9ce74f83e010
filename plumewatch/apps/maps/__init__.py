"""Terrain, the service's own layers, what each view covers, and calibration."""
