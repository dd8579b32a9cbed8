"""What people run and see: the command line, reports and plots.

Plain Python: edit these files.
"""
