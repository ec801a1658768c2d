"""Making a recorded call again."""
