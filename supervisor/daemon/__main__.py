"""The supervisor's process. `startup.start` hands it the lock and the listening socket."""

import os
import sys


def main() -> None:
    # At once, so that the caller does not wait for the imports and is not this process's parent.
    if os.fork():
        os._exit(0)
    from .server import serve

    lock, listener = map(int, sys.argv[1:])
    os.set_inheritable(lock, False)
    os.set_inheritable(listener, False)
    serve(lock, listener)


if __name__ == "__main__":
    main()
