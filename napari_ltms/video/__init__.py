"""A video with its flow: windows, scene cuts, flow estimators and chains, resampling."""
