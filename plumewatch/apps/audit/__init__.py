"""Who did what, and when. An incident's timeline is read from here."""
