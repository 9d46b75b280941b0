"""For agents that load a script of Heeler's: what those scripts share, and the way to them."""
