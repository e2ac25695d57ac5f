"""Lazy video and flow sources, and file formats. Arrays in, arrays out."""
