task: response
description: >-
  TCV discharges from the set of Poels et al. (Swiss Plasma Center, arXiv:2502.17397, Zenodo
  record 16631053).

shots:
  # Download the record, unpack it, and give its folder as `data`.
  pattern: "**/TCV_confstate_{shot}.parquet"
  batch: 50

# The files state no units, so values stay as they are. Current and field come in both signs.
signals:
  time_unit: s
  inputs:
    ip_ref: {path: IP, sign: abs}
    b0: {path: BZERO, sign: abs}
    ne_line: {path: FIR_LIDs_core}
    kappa: {path: KAPPA}
    p_nbi_1: {path: PNBI, absent: idle} # NaN means that the beam is off
    p_nbi_2: {path: PNBI2, absent: idle}
    p_ecrh: {path: PECRH, absent: idle}
  targets:
    beta_n: {path: BETAN}
    beta_t: {path: BETAT}
    beta_p: {path: BETAP}
    w_mhd: {path: Wtot}
    q95: {path: Q95, sign: abs}

heating:
  NBI: [p_nbi_1, p_nbi_2]
  ECRH: [p_ecrh]

preprocessing:
  rate: 1 kHz
  scaler: standard

models:
  fast:
    params: {step: 10 ms}
    training: {steps: 1500}
    search: {trials: 2, steps: 400}

budgets:
  full:
    models:
      fast:
        training: {steps: 10000}
        search: {trials: 40, parallel: 8, steps: 3000}
