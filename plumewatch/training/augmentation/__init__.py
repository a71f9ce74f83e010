"""What is drawn or pasted into real footage, and done to its pictures."""
