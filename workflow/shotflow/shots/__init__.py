"""From raw files to signal stores."""
