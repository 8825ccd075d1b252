"""HEC-RAS 2D projects and results."""

from thalweg.formats.ras.geometry import Geometry, read_geometry

__all__ = ["Geometry", "read_geometry"]
