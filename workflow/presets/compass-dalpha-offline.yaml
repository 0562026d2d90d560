# For labelling an archive: the model sees the whole shot.
preset: compass-dalpha
preprocessing:
  delay: offline
models:
  fast:
    params: {layers: 9, dropout: 0.2}
