"""From a first look at raw files to a config that works: inspect, init and check."""
