"""`plumewatch edge`: an embedded installation without pages, whose database is the outbox of an uplink."""
