# Both tasks with every experiment, as small as they go.
studies:
  state:
    preset: compass-simulated
    shots:
      simulate: {count: 7, test: 3, unlabelled: 1, duration: 25 ms}
      batch: 4
    models:
      fast:
        params: {width: 16, layers: 4, memory: 8, segment: 256}
        training: {steps: 250, checks: 2, learning_rate: 0.015}
        search: {trials: 3, steps: 10}
        seeds: 2
        distil: 10
      dense: &dense
        family: dense
        training: {steps: 20, checks: 1}
        search: {trials: 1}
      dense_ssvae: {<<: *dense, params: {semi_supervised: true}}
    experiments:
      relevance: {longest: 20 us}
      supervision: {}
      labelled_shots: {models: [dense_ssvae], counts: [2]}
      label_delay: {models: [dense], delays: [0 us]}
      transitions: {}
      leakage: {models: [dense]}

  # The signals of the west-torax preset, from the quick simulator.
  west-torax:
    preset: west-torax
    shots:
      sheet: null
      simulate: {machine: west, count: 40, duration: 6 s}
    signals:
      inputs:
        p_lh: {path: p_lh_1}
        p_icrh: {path: p_icrh_1}
    preprocessing: {window: 160 ms, smooth: 30 ms}
    models:
      fast:
        params: {width: 24}
        training: {steps: 300, checks: 2}
        search: {trials: 1, steps: null}
      paper:
        family: encoder_decoder
        params: {feedforward: 16}
        training: {steps: 10, checks: 1}
        search: {trials: 1}
    experiments:
      causality: {}
      comparison: {}
      scenarios: {}
      distributions: {}
      window_step: {}
      worst_shots: {}
