"""Pictures, frames, boxes and crops."""
