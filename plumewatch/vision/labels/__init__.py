"""What is known of the smoke in a sequence."""
