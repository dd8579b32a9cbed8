"""What every other package may use: errors, ids, devices and the plots' style.

Plain Python: edit these files.
"""
