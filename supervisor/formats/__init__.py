"""Readers for the YAML and TOML files that people write, which name the line of each problem."""
