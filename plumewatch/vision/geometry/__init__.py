"""From pixels to places. Angles are degrees, bearings run clockwise from true north, and lengths are metres."""
