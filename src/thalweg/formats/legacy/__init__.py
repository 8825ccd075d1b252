"""pyHMT2D's calibration and parametric-study files, and the measurements that they name."""
