"""What answers say beyond a score: which of two is better, and where one fails.

Plain Python: edit these files.
"""
