# A Parquet file a shot.
#   shotflow run --config docs/examples/tcv.yaml --data DIR
studies:
  tcv:
    task: response
    description: TCV shots at 1 kHz (Swiss Plasma Center, through Captcha-ML/tokamak-unsupervised).
    shots:
      pattern: "TCV_DATAno{shot}.parquet"
    signals:
      time_unit: s
      inputs:
        ip: {unit: kA, file_unit: A, sign: abs} # current and field are negative
        b0: {unit: T, sign: abs}
        ne_line: {path: nel, unit: m^-3}
        p_total: {path: ptot, unit: MW, file_unit: W}
      targets:
        beta_n: {path: betan}
        q95: {}
    preprocessing:
      rate: 1 kHz
      scaler: standard
    models:
      fast:
        params: {step: 10 ms}
        training: {steps: 400}
        search: {trials: 1}
