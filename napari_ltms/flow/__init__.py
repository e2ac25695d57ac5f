"""Optical flow: estimators, warping and the colour wheel."""
