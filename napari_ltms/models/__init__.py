"""The LT-MS network and its training, and the pretrained models."""
