# For feedback control: each decision describes the latest sample.
preset: compass-dalpha
preprocessing:
  delay: 0 us
