"""From the detections in each frame to alarms."""
