"""What programs need around their arithmetic: files, pickles, constants, layout, nested containers."""
