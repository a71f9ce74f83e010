"""People, their roles, and the tokens that programs and cameras use."""
