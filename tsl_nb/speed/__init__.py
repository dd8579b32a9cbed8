"""The benchmark.

Plain Python: edit these files.
"""
