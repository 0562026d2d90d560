"""From what a file says about time to seconds."""
