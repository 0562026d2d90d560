task: response
description: >-
  MAST discharges from the FAIR-MAST archive (UKAEA, CC BY-SA 4.0). The inputs are the measured
  plasma current, density, beam power and solenoid current.

shots:
  # The archive's anonymous S3 bucket. Only the variables below are fetched.
  data: https://s3.echo.stfc.ac.uk/mast/level2/shots
  pattern: "{shot}.zarr"
  fetch: [30272-30471] # a local `data` folder is searched instead
  max_rejected: 0.6 # many numbers in a range have no plasma, or no equilibrium
  batch: 20

# Each path is today's. Its aliases are those of earlier releases.
signals:
  time_unit: s
  inputs:
    ip:
      path: summary/ip
      aliases: [summary/plasma_current, core_profiles/plasma_current]
      unit: A
      fill: [-999]
    ne_line:
      path: summary/line_average_n_e
      aliases: [summary/line_averaged_density, core_profiles/line_averaged_density]
      unit: m^-3
      fill: [-999]
    p_nbi:
      path: summary/power_nbi
      aliases: [summary/total_power, core_profiles/tot_sum_power]
      unit: W
      fill: [-999]
      absent: idle # an ohmic shot has no record of the beams
    solenoid:
      path: pf_active/solenoid_current
      aliases: [pf_active/coil_current, summary/sol_current, core_profiles/sol_current]
      channel: SOL
      unit: A
      fill: [-999]
      absent: gap
  # A reconstruction that failed gives negative values. A shot may lack some targets.
  targets:
    beta_n:
      path: equilibrium/beta_tor_normal
      aliases: [equilibrium/beta_normal]
      file_unit: "1" # some releases say T
      range: [0, 10]
      absent: gap
    beta_t: {path: equilibrium/beta_tor, unit: "%", file_unit: "%", range: [0, 50], absent: gap}
    beta_p: {path: equilibrium/beta_pol, range: [0, 10], absent: gap}
    w_mhd:
      path: equilibrium/plasma_energy
      # Today's `wmhd` is another quantity. Early releases have only `whmd`, the diamagnetic energy.
      aliases: [equilibrium/whmd]
      unit: J
      range: [0, 1.0e+6]
      absent: gap
    q0: {path: equilibrium/q_axis, aliases: [equilibrium/q0], range: [0, 30], absent: gap}
    q95: {path: equilibrium/q95, range: [0, 50]}

heating:
  NBI: [p_nbi]

split:
  borrow_validation: true

preprocessing:
  rate: 1 kHz
  scaler: standard
  expendable: [solenoid]
  window: 64 ms

models:
  fast:
    params: {step: 5 ms}
    training: {steps: 1000}
    search: {trials: 2, steps: 300}

budgets:
  full:
    shots:
      fetch: [28356-30471]
    models:
      fast:
        training: {steps: 10000}
        search: {trials: 40, parallel: 8, steps: 3000}
