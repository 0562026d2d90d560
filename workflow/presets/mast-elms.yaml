task: state
description: >-
  ELMs in the D-alpha light of MAST shots from the FAIR-MAST archive (UKAEA, CC BY-SA 4.0), with
  labels in the format of UKAEA's toktagger.

shots:
  # With `data: https://s3.echo.stfc.ac.uk/mast/level2/shots`, list the labelled shots under
  # `fetch`, and name their tables in signals.labels.table.
  pattern: "{shot}.zarr"
  batch: 20

signals:
  time_unit: s
  inputs:
    d_alpha:
      path: spectrometer_visible/filter_spectrometer_dalpha_voltage
      channel: HM10/T # XIM_DA/HM10/T before May 2026, which matches too
      aliases: [dalpha/dalpha_mid_plane_wide]
      unit: V
      fill: [-999]
      saturation: 4.99
  labels:
    beside: "labels/{shot}.csv"
    columns: {time: Time, state: Type, valid: Valid}
    elms: {before: 200 us, after: 600 us} # around the listed peak
    background: no_ELM
    # A peak with no type may be a start-up spike or an ELM, so it is left unlabelled.
    codes: {Type I: ELM, Type II: ELM, Type III: ELM, NONE: null}

split:
  borrow_validation: true

preprocessing:
  rate: 50 kHz
  window: 1600 us
  stride: 40 us
  delay: 400 us

models:
  fast:
    training: {steps: 600}
    search: {trials: 2, steps: 200}

budgets:
  full:
    models:
      fast:
        training: {steps: 5000}
        search: {trials: 40, parallel: 8, steps: 1500}
