"""The operator's terminal: its keys, its clipboard, and handing it to another program."""
