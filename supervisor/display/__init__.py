"""Marks, tables and the text of runs, for the command line and the cockpit.

The supervisor prints `heeler status` with these, so none may depend on the folder, the environment
or the time zone of its own process.
"""
