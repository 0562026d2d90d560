"""Figures and tables that both tasks share."""
