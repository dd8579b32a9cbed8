"""The task: spans, scores, blind guesses, labels, batches and generated scenes.

Exported from nbs/1_task: edit the notebooks, and run `make export`.
"""
