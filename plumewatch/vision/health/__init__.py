"""What a camera can see: faults of the picture, night, and the glow of a fire in it."""
