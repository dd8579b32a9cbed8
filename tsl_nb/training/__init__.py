"""Recipes, the register of models, the training loop and the predictor.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
