# One long CSV table of many shots.
#   shotflow run --config docs/examples/cmod.yaml --data DIR
studies:
  cmod:
    task: response
    description: 100 Alcator C-Mod shots (MIT Plasma Science and Fusion Center, MIT licence).
    shots:
      pattern: random100.csv
    signals:
      shot: shot
      time_unit: s
      inputs:
        ip: {unit: kA, file_unit: A, sign: abs} # the current runs both ways
        n_e: {unit: m^-3, range: [0, 1.0e+21]}
        kappa: {range: [0.8, 2.2]}
      targets:
        w_mhd: {path: Wmhd, unit: kJ, file_unit: J, range: [0, 300]} # failed fits are negative
        li: {range: [0.3, 3]}
    preprocessing:
      rate: 50 Hz
      max_gap: 60 ms
      scaler: standard
      window: 320 ms
    models:
      fast:
        params: {step: 20 ms}
        training: {steps: 600}
        search: {trials: 1}
