"""The GO-VOS spacetime graph, and the pretrained models that feed it."""
