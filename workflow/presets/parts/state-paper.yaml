# The state paper's models and experiments. A preset adds shots, signals and a budget.
models:
  fast: {seeds: 3, distil: null}
  dense: &supervised {family: dense, seeds: 3}
  dense_ssvae: &ssvae {family: dense, seeds: 3, params: {semi_supervised: true}}
  cnn: {<<: *supervised, family: cnn}
  cnn_ssvae: {<<: *ssvae, family: cnn}
  rnn: {<<: *supervised, family: rnn}
  rnn_ssvae: {<<: *ssvae, family: rnn}
  crnn: {<<: *supervised, family: crnn}
  crnn_ssvae: {<<: *ssvae, family: crnn}
  resnet: {<<: *supervised, family: resnet}
  resnet_ssvae: {<<: *ssvae, family: resnet}
  inception: {<<: *supervised, family: inception}
  inception_ssvae: {<<: *ssvae, family: inception}

experiments:
  relevance: {}
  supervision: {}
  labelled_shots: {models: [inception, inception_ssvae], counts: [2, 5]}
  label_delay: {models: [inception_ssvae, rnn_ssvae, fast], delays: [0 us, 100 us, 200 us]}
  transitions: {}
  leakage: {models: [inception, dense]}

budgets:
  quick: # a short run gains more from its rate than from its shape
    models:
      dense: &short
        training: {learning_rate: 3.0e-3, checks: 4}
        search:
          space: &space
            learning_rate: {low: 1.0e-3, high: 1.5e-2, log: true}
            activation: [swish, relu]
      dense_ssvae: &short_ssvae
        <<: *short
        search:
          space: {<<: *space, alpha: {low: 1.0e-3, high: 1.0, log: true}}
      cnn: *short
      cnn_ssvae: *short_ssvae
      rnn: *short
      rnn_ssvae: *short_ssvae
      crnn: *short
      crnn_ssvae: *short_ssvae
      resnet: *short
      resnet_ssvae: *short_ssvae
      inception: *short
      inception_ssvae: *short_ssvae
  full:
    models:
      dense: &long
        training: {steps: 40000, checks: 40, schedule: constant}
        search: {trials: 24, parallel: 6}
      dense_ssvae: *long
      cnn: *long
      cnn_ssvae: *long
      rnn: *long
      rnn_ssvae: *long
      crnn: *long
      crnn_ssvae: *long
      resnet: *long
      resnet_ssvae: *long
      inception: *long
      inception_ssvae: *long
    experiments:
      labelled_shots: {counts: [1, 2, 4, 8], seeds: 3}
      label_delay: {delays: [0 us, 50 us, 100 us, 200 us, 300 us], seeds: 3}
      leakage: {seeds: 3}
