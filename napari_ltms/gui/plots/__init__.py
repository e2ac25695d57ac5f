"""Charts, drawn by matplotlib away from the window's thread."""
