# A MAT file a shot, each with a matrix `values` and its column names in `fields`.
#   shotflow check --config docs/examples/cmod-mat.yaml --data DIR
studies:
  cmod-mat:
    task: response
    description: Alcator C-Mod shots (MIT Plasma Science and Fusion Center, MIT licence).
    shots:
      pattern: "{shot}.mat"
    signals:
      time_unit: s
      inputs:
        ip: {unit: kA, file_unit: A, sign: abs}
        n_e: {unit: m^-3}
        p_icrf: {unit: MW, file_unit: W, absent: idle}
        p_lh: {absent: idle}
      targets:
        beta_p: {range: [0, 5]}
        w_mhd: {path: Wmhd, unit: kJ, file_unit: J, range: [0, 300]}
        q0: {}
        q95: {}
    preprocessing:
      rate: 50 Hz
      max_gap: 60 ms # steps are 20 ms, and 1 ms just before a disruption
      scaler: standard
    models:
      fast:
        params: {step: 20 ms}
