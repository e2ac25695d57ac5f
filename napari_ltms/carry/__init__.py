"""Carry: from trusted masks to the masks of the frames around them."""
