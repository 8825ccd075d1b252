"""Observation tables as engineers keep them: text with any usual separator, or a workbook."""

from thalweg.formats.observations.reader import read_observations

__all__ = ["read_observations"]
