"""One fire: the alarms that see it, its position, and who is dealing with it."""
