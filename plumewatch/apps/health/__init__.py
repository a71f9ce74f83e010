"""Whether each view can see, and the notices that say when one cannot."""
