"""A run on disk: preparing, resuming, processes, folders and predictions.

Plain Python: edit these files.
"""
