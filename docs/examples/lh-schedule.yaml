# A 30 s discharge for a model of the west-torax preset.
parameters:
  ip: {value: 500 kA, low: 300 kA, high: 700 kA}
  ne: {value: 4e19 m^-3, low: 2e19 m^-3, high: 5e19 m^-3}
  lh: {value: 2 MW, low: 0 MW, high: 4 MW}

inputs:
  ip_ref: {0 s: 165 kA, 2 s: ip, 28 s: ip, 30 s: 165 kA}
  ne_line: {0 s: 1e19 m^-3, 2.5 s: ne, 28 s: ne, 30 s: 1e19 m^-3}
  p_lh: {4 s: 0, 4.05 s: lh, 26 s: lh, 26.05 s: 0}
  p_icrh: 0

goal:
  during: [8 s, 24 s]
  require:
    beta_n: {above: 0.8}
    q95: {above: 3.5}
  minimise: lh
