"""The commands that do more than ask the supervisor and show its answer.

Every command loads these modules, so each imports what is slow only in the handler that needs it.
"""
