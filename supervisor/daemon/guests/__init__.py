"""What a supervisor does as a host: the workspaces and runs that another one has asked for."""
