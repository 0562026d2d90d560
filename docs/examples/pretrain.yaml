# A simulated "other machine" with one D-alpha channel, to start transfer.yaml from.
studies:
  pretrained:
    preset: compass-simulated
    signals:
      inputs: {IPR1: null, IPR9: null, IPR14: null, McB2: null}
    preprocessing: {rate: 20 kHz, log: [D_alpha]}
    models:
      fast: {search: {trials: 1, steps: null}}
