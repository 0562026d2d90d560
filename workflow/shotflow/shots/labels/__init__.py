"""From label columns and tables to a class at each instant."""
