"""Videos, flows and masks as napari layers."""
