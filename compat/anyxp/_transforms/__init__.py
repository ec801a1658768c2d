"""What acts on whole computations."""
