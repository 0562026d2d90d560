# For labelling an archive: the model sees the whole shot.
preset: compass-dalpha
preprocessing:
  delay: offline
models:
  fast:
    params: {layers: 5} # the two-way LSTM gives the longer view
