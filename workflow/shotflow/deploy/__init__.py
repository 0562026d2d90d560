"""The saved model, and prediction with it."""
