"""The LT-MS network, its bundled weights, generated scenes and training."""
