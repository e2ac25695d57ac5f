name: napari-ltms
display_name: LT-MS motion segmentation
