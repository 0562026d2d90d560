"""A toy third task: forecast the first input a little ahead. It needs no labels or targets."""
