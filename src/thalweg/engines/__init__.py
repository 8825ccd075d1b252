"""The programs that can solve a case."""
