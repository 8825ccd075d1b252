"""Scoring a model as the modeller, or as a guardian."""
