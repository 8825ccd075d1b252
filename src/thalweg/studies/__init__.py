"""Calibration and ensembles, as plain functions that neither know nor care where their runs happen."""
