"""The base of all networks, and the saved model."""
