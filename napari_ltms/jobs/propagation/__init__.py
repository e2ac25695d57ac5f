"""The parts of Propagate."""
