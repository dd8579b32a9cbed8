"""Six models that the papers compare with.

Exported from nbs/6_baselines: edit the notebooks, and run `make export`.
"""
