"""Detections, the alarms that they open, and verdicts on those."""
