"""Doing the iterations of a recorded Python loop together, where they do not depend on each other."""
