"""What the two Slicer modules share.

Slicer imports this package at start-up, so `logic`, `parameters`, `record`, `views`, `panel` and `selftest`
load neither SciPy nor SimpleITK. `nodes` and `tasks` do, and are imported on first use.
"""
