"""Detect: from a window of frames to scored instances in each, with no ids."""
