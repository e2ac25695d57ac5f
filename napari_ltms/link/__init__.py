"""From foreground pixels to objects that keep their ids."""
