"""SRH-2D's projects and results."""

from thalweg.formats.srh.reader import is_control_file, named_files, read_case

__all__ = ["is_control_file", "named_files", "read_case"]
