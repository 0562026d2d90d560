preset: [compass-dalpha, parts/state-paper]

split:
  keep_labels: 14 # of 71 training shots; the other 57 are the unlabelled set

budgets:
  quick: # the three largest networks are narrower than the paper's
    models:
      fast: {training: {steps: 800}, distil: 1200} # the teachers also label the unlabelled shots
      dense: &quick
        training: {steps: 800}
        search: {trials: 3, parallel: 3}
        params: &checks {validation_windows: 6000}
      dense_ssvae: *quick
      cnn: *quick
      cnn_ssvae: *quick
      rnn: &rnn {<<: *quick, params: {<<: *checks, width: 128}}
      rnn_ssvae: *rnn
      crnn: &crnn {<<: *quick, params: {<<: *checks, width: 64, dropout: 0.1}}
      crnn_ssvae: *crnn
      resnet: *quick
      resnet_ssvae: *quick
      inception: &inception {<<: *quick, params: {<<: *checks, width: 16, bottleneck: 16}}
      inception_ssvae: *inception
    experiments:
      labelled_shots: {seeds: 3}
