"""What the images alone tell: scene cuts, and the background of a still camera."""
