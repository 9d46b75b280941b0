"""`python -m heeler.tui` is `heeler`."""

from .main import main

main()
