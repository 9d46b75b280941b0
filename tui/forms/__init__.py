"""The dialogs whose fields make an operation.

An action imports its form only when it acts, because Textual's text area is slow to import and
the first frame should not wait for it.
"""
