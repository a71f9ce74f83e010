"""The default detector's two networks."""
