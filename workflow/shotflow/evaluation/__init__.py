"""The choice of a model, its test predictions and its scores."""
