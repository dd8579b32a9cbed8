"""MHST, which learns from one labelled frame.

Exported from nbs/4_mhst: edit the notebooks, and run `make export`.
"""
