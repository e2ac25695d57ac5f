"""The Measure dock: calibration, zones and the summary."""
