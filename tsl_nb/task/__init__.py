"""The task: spans, scores, blind guesses, batches and generated scenes.

Exported from nbs/: edit the notebook that a cell names, and run `make export`.
"""
