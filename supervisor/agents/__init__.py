"""One adapter for each program that Heeler can drive."""
