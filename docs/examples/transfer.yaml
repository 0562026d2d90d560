# Run pretrain.yaml first, from the top of the checkout.
studies:
  transfer:
    preset: compass-dalpha
    models:
      fast:
        start_from: ../../results/pretrained/model
        training: {steps: 300}
        search: {trials: 1}
        distil: null
    experiments:
      transfer: {models: [fast], counts: [1, 3], seeds: 3}
