"""Whether a camera can see: night, and faults of the picture."""
