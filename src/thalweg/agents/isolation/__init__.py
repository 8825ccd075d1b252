"""A worker's loop in a process of its own, which reaches the gate and its model only through its parent."""
