"""From signal stores to split, resampled and scaled shots."""
