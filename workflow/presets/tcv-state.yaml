task: state
description: >-
  Confinement states of TCV shots, from the set of Poels et al. (Swiss Plasma Center,
  arXiv:2502.17397, Zenodo record 16631053).

shots:
  # Download the record, unpack it, and give its folder as `data`.
  pattern: "**/TCV_confstate_{shot}.parquet"
  batch: 50

# The files state no units, so values stay as they are.
signals:
  time_unit: s
  inputs:
    h_alpha: {path: Halpha1}
    ne_line: {path: FIR_LIDs_core}
    ip: {path: IPLA, sign: abs}
    w_tot: {path: Wtot}
  labels:
    path: label_conf
    codes: {0: L, 1: dither, 2: H}

preprocessing:
  rate: 10 kHz
  window: 10 ms
  stride: 500 us
  delay: 2 ms

models:
  fast:
    training: {steps: 1500}
    search: {trials: 2, steps: 400}

budgets:
  full:
    models:
      fast:
        training: {steps: 10000}
        search: {trials: 40, parallel: 8, steps: 3000}
