name: napari-ltms
display_name: LT-MS motion segmentation
categories: [Annotation, Segmentation, IO, Measurement]
contributions:
  commands:
    - id: napari-ltms.read
      title: Open a video, flow or project
      python_name: napari_ltms.gui.readers:get_reader
    - id: napari-ltms.segment
      title: Segment
      python_name: napari_ltms.gui.segment.dock:SegmentDock
    - id: napari-ltms.curves
      title: Motion curves
      python_name: napari_ltms.gui.motion.curves:CurvesDock
    - id: napari-ltms.flows
      title: Reconstructed flows
      python_name: napari_ltms.gui.motion.flows:FlowsDock
    - id: napari-ltms.review
      title: Review
      python_name: napari_ltms.gui.review.dock:ReviewDock
    - id: napari-ltms.measure
      title: Measure
      python_name: napari_ltms.gui.measure.dock:MeasureDock
    - id: napari-ltms.lawn
      title: Open the bundled clip
      python_name: napari_ltms.gui.samples:lawn
    - id: napari-ltms.lawn_truth
      title: Open the bundled clip with its exact flow and masks
      python_name: napari_ltms.gui.samples:lawn_with_truth
    - id: napari-ltms.cars
      title: Download and open a video of cars
      python_name: napari_ltms.gui.samples:cars
    - id: napari-ltms.write_tiff
      title: Save as TIFF stack
      python_name: napari_ltms.gui.writers:write_tiff
    - id: napari-ltms.write_ome_zarr
      title: Save as OME-Zarr
      python_name: napari_ltms.gui.writers:write_ome_zarr
    - id: napari-ltms.write_coco
      title: Save as COCO RLE
      python_name: napari_ltms.gui.writers:write_coco
    - id: napari-ltms.write_youtube_vis
      title: Save as YouTube-VIS
      python_name: napari_ltms.gui.writers:write_youtube_vis
    - id: napari-ltms.write_mots_text
      title: Save as MOTS text
      python_name: napari_ltms.gui.writers:write_mots_text
    - id: napari-ltms.write_mots_challenge
      title: Save as MOTSChallenge text
      python_name: napari_ltms.gui.writers:write_mots_challenge
    - id: napari-ltms.write_davis
      title: Save as DAVIS palette PNG
      python_name: napari_ltms.gui.writers:write_davis
    - id: napari-ltms.write_binary
      title: Save as PNG for each object
      python_name: napari_ltms.gui.writers:write_binary
    - id: napari-ltms.write_mots
      title: Save as MOTS PNG
      python_name: napari_ltms.gui.writers:write_mots
    - id: napari-ltms.write_ctc
      title: Save as Cell Tracking Challenge
      python_name: napari_ltms.gui.writers:write_ctc

  readers:
    - command: napari-ltms.read
      accepts_directories: true
      filename_patterns: [
        "*.ltms",
        "*.mp4", "*.m4v", "*.mov", "*.avi", "*.mkv", "*.webm", "*.gif", "*.mpg", "*.mpeg",
        "*.mts", "*.m2ts", "*.ts", "*.wmv", "*.flv", "*.ogv", "*.3gp", "*.h264",
        "*.264", "*.h265", "*.265", "*.hevc", "*.mxf", "*.dv", "*.y4m", "*.mjpeg", "*.mjpg", "*.apng",
        "*.tif", "*.tiff", "*.btf", "*.lsm", "*.stk", "*.nd2", "*.lif", "*.czi",
        "*.flo", "*.pfm", "*.npy", "*.npz", "flow.png", "*[-_.]flow.png", "flow[-_0-9]*.png",
      ]

  # A plain .tif is left to napari's own writer.
  writers:
    - command: napari-ltms.write_tiff
      display_name: TIFF stack
      layer_types: [labels]
      filename_extensions: [.masks.tif]
    - command: napari-ltms.write_ome_zarr
      display_name: OME-Zarr
      layer_types: [labels]
      filename_extensions: [.zarr]
    - command: napari-ltms.write_coco
      display_name: COCO RLE
      layer_types: [labels]
      filename_extensions: [.json]
    - command: napari-ltms.write_youtube_vis
      display_name: YouTube-VIS
      layer_types: [labels]
      filename_extensions: [.vis.json]
    - command: napari-ltms.write_mots_text
      display_name: MOTS text
      layer_types: [labels]
      filename_extensions: [.txt]
    - command: napari-ltms.write_mots_challenge
      display_name: MOTSChallenge text
      layer_types: [labels]
      filename_extensions: [.challenge.txt]
    - command: napari-ltms.write_davis
      display_name: DAVIS palette PNG
      layer_types: [labels]
    - command: napari-ltms.write_binary
      display_name: PNG for each object
      layer_types: [labels]
    - command: napari-ltms.write_mots
      display_name: MOTS PNG
      layer_types: [labels]
    - command: napari-ltms.write_ctc
      display_name: Cell Tracking Challenge
      layer_types: [labels]

  widgets:
    - command: napari-ltms.segment
      display_name: Segment
      tabify: true
    - command: napari-ltms.review
      display_name: Review
      tabify: true
    - command: napari-ltms.measure
      display_name: Measure
      tabify: true
    - command: napari-ltms.curves
      display_name: Motion curves
      default_dock_area: bottom
      tabify: true
    - command: napari-ltms.flows
      display_name: Reconstructed flows
      default_dock_area: bottom
      tabify: true

  sample_data:
    - command: napari-ltms.lawn
      key: lawn
      display_name: Lawn (moving camera)
    - command: napari-ltms.lawn_truth
      key: lawn-truth
      display_name: Lawn, with exact flow and masks
    - command: napari-ltms.cars
      key: cars
      display_name: Cars (3 MB download)
