"""Which files of a folder are the frames of one video, and in what order."""
