"""A trial on a service's own footage, scored against its own log of fires."""
