"""The embedded shallow-water solver."""
