"""The training loop and the search, for both tasks."""
