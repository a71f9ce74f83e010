"""The operator's pages: the console, the wall, cameras, incidents, the map and history."""
