"""Generated scenes with exact flow and masks, for training, scoring and the sample clip."""
