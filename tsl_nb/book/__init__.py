"""The labs: handing them out, and checking students' answers.

Plain Python: edit these files.
"""
