preset: [compass-simulated, parts/state-paper]
description: The models and experiments of Zorek et al., on the layout of their public COMPASS set.

shots:
  simulate: {count: 20, test: 11, unlabelled: 20}

budgets:
  quick: # narrower networks than the paper's, for fewer steps
    models:
      fast: {seeds: 2, search: {trials: 2}}
      dense: &quick {seeds: 2, training: {steps: 300}, params: &checks {validation_windows: 2000}}
      dense_ssvae: *quick
      cnn: &cnn {<<: *quick, params: {<<: *checks, width: 32}}
      cnn_ssvae: *cnn
      rnn: &rnn {<<: *quick, params: {<<: *checks, width: 64}}
      rnn_ssvae: *rnn
      crnn: &crnn {<<: *quick, params: {<<: *checks, width: 32, dropout: 0.1}}
      crnn_ssvae: *crnn
      resnet: &resnet {<<: *quick, params: {<<: *checks, width: 32}}
      resnet_ssvae: *resnet
      inception: &inception {<<: *quick, params: {<<: *checks, width: 8, bottleneck: 8}}
      inception_ssvae: *inception
    experiments:
      label_delay: {delays: [0 us, 200 us]}
