"""Sites, the cameras on them, and their views."""
