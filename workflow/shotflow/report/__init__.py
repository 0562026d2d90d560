"""Metrics, figures, tables and the report."""
