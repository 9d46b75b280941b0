"""Everything that Heeler asks of git."""
