"""Long work, such as an import or a training run, with its progress."""
