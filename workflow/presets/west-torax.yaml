task: response
description: 550 WEST-like discharges, simulated with the transport code TORAX.

shots:
  # Make the files with `python -m shotflow.simulate.west_torax DIR --count 550`.
  sheet: west-torax.csv
  simulated: true

signals:
  time_unit: s
  inputs:
    ip_ref: {unit: A}
    ne_line: {unit: m^-3}
    p_lh: {unit: W}
    p_icrh: {unit: W}
  targets:
    beta_n: {file_unit: "1"} # the files spell out its customary unit, % m T / MA
    beta_t: {}
    beta_p: {}
    w_mhd: {unit: J}
    q0: {}
    q95: {}

heating:
  LH: [p_lh]
  ICRH: [p_icrh]

preprocessing:
  rate: 100 Hz
  scaler: standard

models:
  fast:
    params: {step: 100 ms}
    training: {steps: 5000}
    search: {trials: 4, steps: 1000}

budgets:
  full:
    models:
      fast:
        training: {steps: 20000}
        search: {trials: 50, parallel: 10, steps: 5000}
