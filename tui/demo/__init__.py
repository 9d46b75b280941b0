"""`heeler demo`: a small plan on a throwaway repository."""
