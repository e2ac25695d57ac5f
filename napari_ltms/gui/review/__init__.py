"""The Review dock: finding the frames and objects that need work, and correcting them."""
