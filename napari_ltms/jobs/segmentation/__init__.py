"""The stages of Segment and Refine."""
