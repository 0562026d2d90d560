task: state
description: Five fast channels in the layout of the public COMPASS set of Zorek et al.

shots:
  pattern: "*supervised/*-{shot}.csv"
  simulate: {machine: compass, count: 20, test: 8, unlabelled: 4, duration: 80 ms}
  batch: 16

signals:
  time: time
  time_unit: ms
  inputs: {D_alpha: {}, IPR1: {}, IPR9: {}, IPR14: {}, McB2: {}}
  labels:
    path: labels
    codes: {0: H, 1: L, 2: ELM_leading, 3: ELM_trailing, -1: null}

split:
  test_folder: unsupervised

preprocessing:
  rate: 200 kHz
  window: 800 us
  stride: 50 us
  delay: 400 us

models:
  fast:
    params: {layers: 5} # as good on validation as 8, and quicker in real time
    training: {steps: 900}
    search: {trials: 4, steps: 250}

budgets:
  full:
    shots:
      simulate: {test: 11, unlabelled: 20, duration: 140 ms}
    models:
      fast:
        training: {steps: 3000}
        search: {trials: 40, parallel: 8, steps: null}
