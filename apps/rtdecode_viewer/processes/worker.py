"""The process in which a `Job` runs its task.

Standard input brings the task's name and arguments, and its end asks the task to stop: so a task
also finishes cleanly if the window crashes. Pickled messages go back on standard output.
"""

import logging
import os
import pickle
import sys
import threading
from contextlib import suppress

from rtdecode._core.errors import RtdecodeError
from rtdecode_viewer.processes.messages import Failure


def main() -> None:
    from rtdecode_viewer.processes import tasks

    replies, lock, stop = os.fdopen(os.dup(1), "wb"), threading.Lock(), threading.Event()
    os.dup2(2, 1)  # whatever a library prints must not mix with the replies
    logging.getLogger("pyxdf").addHandler(logging.NullHandler())
    name, arguments = pickle.load(sys.stdin.buffer)

    def send(message: object) -> None:
        with lock, suppress(OSError):
            pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()

    def wait_for_the_end() -> None:
        os.read(0, 1)
        stop.set()

    threading.Thread(target=wait_for_the_end, daemon=True).start()
    try:
        getattr(tasks, name)(tasks.Link(send, stop), **arguments)
    except tasks.Cancelled:
        pass
    except (RtdecodeError, OSError) as error:
        send(Failure(str(error)))
    os._exit(0)  # without waiting for threads that a cancelled search has left running


if __name__ == "__main__":
    main()
