"""APGN, which learns from start and end times.

Exported from nbs/3_apgn: edit the notebooks, and run `make export`.
"""
