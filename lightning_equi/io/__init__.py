"""Scan files, angle lists and label tables in; images out."""
