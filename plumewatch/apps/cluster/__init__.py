"""The processes that run an installation: who is there, who does what, and whether all is well."""
