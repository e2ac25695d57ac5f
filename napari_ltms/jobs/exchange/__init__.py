"""Masks and tables on their way into and out of a project, and scores against the truth."""
