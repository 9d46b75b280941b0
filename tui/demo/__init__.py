"""What `heeler demo` runs: a small plan on a throwaway repository."""
