"""What the supervisor does for each operation. `daemon/routes.py` says which does which."""
