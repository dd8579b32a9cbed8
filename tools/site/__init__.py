"""Builds the site from the notebooks. `make docs` runs it."""
