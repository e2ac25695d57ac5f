"""The napari plugin: the only importer of napari, Qt and magicgui."""
