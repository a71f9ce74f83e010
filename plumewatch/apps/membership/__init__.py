"""Which processes are running, and which of them has each view and each kind of source."""
