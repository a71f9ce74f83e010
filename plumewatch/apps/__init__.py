"""The Django apps. Each imports only those below it in the layers of pyproject.toml."""
