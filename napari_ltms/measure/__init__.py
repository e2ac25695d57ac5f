"""What is derived from video, flow and labels: curves, tracks, doubt and scores."""
