"""The interface of a model, and the layers that models share.

Exported from nbs/2_encoders: edit the notebooks, and run `make export`.
"""
