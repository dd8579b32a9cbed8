"""Video files: reading, extraction, search and labelling.

Plain Python: edit these files.
"""
