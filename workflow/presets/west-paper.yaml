preset: [west-simulated, parts/response-paper]
description: The models and experiments of Wan et al., on the 19 inputs of their WEST study.

shots:
  simulate: {count: 550, duration: 22 s}
