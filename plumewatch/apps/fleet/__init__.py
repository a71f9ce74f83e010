"""Camera setup: the forms, the camera list and calibration."""
