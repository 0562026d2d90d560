"""From probabilities to transitions and ELMs."""
