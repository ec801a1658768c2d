"""NumPy's functions beyond the standard, one file per topic of NumPy's manual."""
