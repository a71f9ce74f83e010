"""Edge boxes, which detect at the tower: what they and the server tell each other, and the server's side of it."""
