"""Readers and writers. Indices, units and orientation are settled here, at the door."""
