"""The papers' tables, and one's own.

Plain Python: edit these files.
"""
