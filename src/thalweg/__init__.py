"""Run, calibrate and check 2D river models."""
