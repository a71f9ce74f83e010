"""The models that an installation has, and which of them watches each camera."""
