"""Running Detect, Link and Merge over a clip, for Segment and for Link."""
