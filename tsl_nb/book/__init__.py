"""The labs: their videos, handing them out, and checking and grading answers.

Plain Python: edit these files.
"""
