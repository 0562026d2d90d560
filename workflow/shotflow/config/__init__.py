"""The settings of a study: frozen models that give the defaults, the checks and the reference."""
