"""HEC-RAS 2D projects and results."""

from thalweg.formats.ras.geometry import Geometry, read_geometry
from thalweg.formats.ras.results import is_result_file, read_solution

__all__ = ["Geometry", "is_result_file", "read_geometry", "read_solution"]
