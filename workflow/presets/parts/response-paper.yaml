# The response paper's preprocessing, models and experiments. A preset adds shots and signals.
preprocessing:
  rate: 1 kHz
  smooth: 11 ms
  min_duration: 2 s
  window: 1024 ms
  stride: 512 ms

# Each family's defaults are the paper's table 3, and so its first trial.
models:
  mlp: {family: mlp}
  lstm: {family: lstm}
  encoder: {family: encoder}
  decoder: {family: decoder}
  unmasked_encoder: {family: unmasked_encoder}
  encoder_decoder: {family: encoder_decoder}

experiments:
  causality: {}
  comparison: {}
  scenarios: {}
  distributions: {}
  window_step: {}
  worst_shots: {}

budgets:
  quick:
    # 32 samples a window. The filter before decimation takes the moving average's place.
    preprocessing: {rate: 31.25 Hz, smooth: 0}
    models:
      fast:
        params: {step: 96 ms}
        training: {steps: 2000}
        search: {trials: 4, steps: 500}
        seeds: 2
      mlp: &short
        training: {steps: 1500, checks: 3}
        search: &search
          trials: 4
          steps: 500
          also: [{optimizer: adam, learning_rate: 1.0e-2}, {learning_rate: 0.1}]
        seeds: 2
      lstm: *short
      encoder: *short
      decoder: *short
      unmasked_encoder: *short
      encoder_decoder:
        <<: *short
        search:
          <<: *search
          space:
            learning_rate: {low: 1.0e-4, high: 0.1, log: true}
            optimizer: [sgd, adam]
            layers: [2, 4]
  full:
    models:
      fast: {seeds: 3}
      mlp: &long
        training: {steps: 27000, checks: 30} # 30 epochs of the paper's set
        search: {trials: 50, parallel: 10, also: [{learning_rate: 0.1}]}
        seeds: 3
      lstm: *long
      encoder: *long
      decoder: *long
      unmasked_encoder: *long
      encoder_decoder: *long
