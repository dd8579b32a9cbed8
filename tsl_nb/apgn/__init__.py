"""APGN, which learns from start and end times.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
