# IMAS HDF5 entries. DIR is one entry, or a folder with an entry a shot.
#   shotflow check --config docs/examples/vest.yaml --data DIR
studies:
  vest:
    task: response
    description: VEST shots (VEST-Tokamak/vaft).
    shots:
      pattern: "**/master.h5"
    signals:
      inputs:
        pf1: {path: "pf_active/coil[PF1]/current", unit: kA}
        pf5: {path: "pf_active/coil[PF5]/current", unit: kA}
        r_b_tor: {path: tf/b_field_tor_vacuum_r, unit: T m}
      targets:
        h_alpha: {path: "spectrometer_uv/channel[1]/processed_line[H-alpha_6563]/intensity", unit: 1/s}
    preprocessing:
      rate: 25 kHz
    models:
      fast:
        params: {step: 400 us}
