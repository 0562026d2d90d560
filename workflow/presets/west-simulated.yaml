task: response
description: Discharges with the 19 inputs and 6 targets of the WEST study of Wan et al.

shots:
  pattern: "{shot}.h5"
  simulate: {machine: west, count: 150, duration: 12 s}
  batch: 75

signals:
  inputs:
    p_lh_1: {unit: W}
    p_lh_2: {unit: W}
    phase_lh_1: {unit: degree}
    phase_lh_2: {unit: degree}
    p_icrh_1: {unit: W}
    p_icrh_2: {unit: W}
    p_icrh_3: {unit: W}
    ip_ref: {unit: A}
    ne_line: {unit: m^-3}
    pf_1: {unit: kA}
    pf_2: {unit: kA}
    pf_3: {unit: kA}
    pf_4: {unit: kA}
    pf_5: {unit: kA}
    pf_6: {unit: kA}
    pf_7: {unit: kA}
    pf_8: {unit: kA}
    pf_9: {unit: kA}
    pf_10: {unit: kA}
  targets:
    beta_n: {}
    beta_t: {}
    beta_p: {}
    w_mhd: {unit: J}
    q0: {}
    q95: {}

heating:
  LH: [p_lh_1, p_lh_2]
  ICRH: [p_icrh_1, p_icrh_2, p_icrh_3]

preprocessing:
  rate: 1 kHz
  start: {signal: ip_ref, above: 1.0e+4}
  min_duration: 2 s
  scaler: standard
  window: 1024 ms
  stride: 512 ms

models:
  fast:
    params: {step: 100 ms}
    training: {steps: 1200}
    search: {trials: 4, steps: 400}

budgets:
  full:
    shots:
      simulate: {count: 550, duration: 22 s}
    models:
      fast:
        training: {steps: 4000}
        search: {trials: 50, parallel: 10, steps: null}
