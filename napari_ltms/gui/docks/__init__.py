"""The Segment, Motion curves and Reconstructed flows docks."""
