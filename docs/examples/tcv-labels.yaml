# A CSV file a shot, with a column of labels.
#   shotflow check --config docs/examples/tcv-labels.yaml --data DIR
studies:
  tcv-labels:
    task: state
    description: TCV shots at 10 kHz (Swiss Plasma Center, through Captcha-ML/tokamak-unsupervised).
    shots:
      pattern: "TCV_{shot}_*_labeled.csv"
    signals:
      time_unit: s
      inputs:
        photodiode: {path: PD, unit: V, saturation: 10}
        ne_line: {path: FIR}
      labels:
        path: LHD_label
        codes: {1: L, 2: QCE, 3: H} # 3 is H-mode with ELMs
    preprocessing:
      rate: 10 kHz
      window: 10 ms
      delay: 2 ms
