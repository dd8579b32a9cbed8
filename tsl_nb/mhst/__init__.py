"""MHST, which learns from one labelled frame.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
