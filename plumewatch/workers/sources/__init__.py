"""The threads that bring pictures in. Every one ends in `store_frame`."""
