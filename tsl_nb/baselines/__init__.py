"""Six models that the papers compare with.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
