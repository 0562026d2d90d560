task: state
description: >-
  107 real COMPASS shots with one D-alpha channel at 20 kHz. They were measured at the Institute
  of Plasma Physics, Prague, and labelled and published by Matej Zorek.

shots:
  sheet: compass-dalpha.csv # with no `data`, the shots are downloaded from their author
  batch: 50

signals:
  time: "0"
  time_unit: ms
  inputs:
    d_alpha: {path: "1"}
  labels:
    path: "2"
    # Most files have one ELM class. Splitting it at the peak gives them the others' two.
    codes: {0: H, 1: L, 2: ELM, 3: ELM_trailing}
    split_elms: d_alpha

preprocessing:
  rate: 20 kHz
  log: [d_alpha]
  window: 800 us
  delay: 400 us

models:
  fast:
    search: {trials: 2}
    seeds: 3
    distil: 1200

budgets:
  full:
    models:
      fast:
        search: {trials: 40, parallel: 8}
        seeds: 8
        distil: 10000
