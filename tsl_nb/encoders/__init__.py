"""The interface of a model, and the layers that models share.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
