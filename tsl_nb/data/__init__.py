"""Data sets on disk: annotations, features, word vectors, checks and the cache.

Plain Python: edit these files.
"""
