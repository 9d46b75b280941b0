"""JSON Schemas for editors. Each takes its keys from the parser of its format."""
