"""Grids of methods and settings: their definition, their runs and their report."""
