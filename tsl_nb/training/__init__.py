"""Recipes, the register of models, the training loop and the predictor.

Exported from nbs/5_training: edit the notebooks, and run `make export`.
"""
