"""The LT-MS motion model: quadratic flow on B-splines in time, its fit and its loss."""
